"""Timing rivals in turns, so that a busy moment slows them all alike."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    is_tiny: bool
    rounds: int | None

    def size(self, full: Any, tiny: Any) -> Any:
        return tiny if self.is_tiny else full

    def adult(self, step: int | None = None) -> Path:
        """Return every `step`-th row of the Adult table. Default: all or, if tiny, every 40th."""
        import pandas as pd

        step = step or self.size(1, 40)
        path = self.folder / f"adult-{step}.csv"
        if not path.exists():
            pd.read_csv(self.data / "adult.csv.gz")[::step].to_csv(path, index=False)
        return path

    def race(
        self, title: str, rivals: Mapping[str, Callable[[], Any]], rounds: int, *, warm: bool = True
    ) -> dict[str, Any]:
        """Print each rival's times against the first one's, and return their last answers."""
        answers = {name: run() for name, run in rivals.items()} if warm else {}
        seconds: dict[str, list[float]] = {name: [] for name in rivals}
        for _ in range(self.rounds or self.size(rounds, 1)):
            for name, run in rivals.items():
                start = time.perf_counter()
                answers[name] = run()
                seconds[name].append(time.perf_counter() - start)

        print(f"\n{title}")
        (first, *_), medians = rivals, {name: statistics.median(s) for name, s in seconds.items()}
        for name, its in seconds.items():
            ratio = medians[name] / medians[first]
            verdict = (
                f"{ratio:.2f} times faster" if ratio >= 1 else f"{1 / ratio:.2f} times as long"
            )
            print(
                f"  {name:<24}{medians[name]:>9.3f} s  ({min(its):.3f} to {max(its):.3f}, "
                f"n={len(its)})" + f"  {first}: {verdict}" * (name != first),
                flush=True,
            )
        return answers


def require_agreement(
    ours: Mapping[str, Any], theirs: Mapping[str, Any], tolerance: float, peer: str
) -> None:
    """Stop unless each of a peer's answers is near ours. A quick wrong answer wins nothing."""
    import numpy as np

    gap = np.max([np.abs(np.subtract(ours[name], theirs[name])).max() for name in theirs])
    if not gap <= tolerance:
        raise SystemExit(f"{peer} disagrees by {gap:.2g}: {theirs} against {ours}")
    print(f"  {peer} agrees to {gap:.1g}")

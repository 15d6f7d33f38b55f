"""How each member's training went, read without torch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from heldout.config.models import Network
from heldout.config.study import Config
from heldout.files import RESULTS
from heldout.parquet import read_table
from heldout.records import Stored
from heldout.selection.record import Selection


class Ending(Stored):
    """The part of a network's run.json that the report shows."""

    monitor: str
    best_epoch: int
    stopped_epoch: int
    stopped_early: bool


@dataclass(frozen=True)
class Run:
    split: int
    seed: int
    network: Network
    """With a grid, the candidate that won in this split."""
    ending: Ending
    history_file: Path

    def history(self) -> dict[str, list[float]]:
        columns: dict[str, list[float]] = read_table(self.history_file).to_pydict()
        return columns


def load_runs(
    config: Config, selections: Sequence[Selection], histories: Sequence[Path]
) -> dict[str, list[Run]]:
    """Return each network's members, by split and seed. Losers of a grid are left out."""
    # Looked up, not built, so that no file is read which the rule doesn't list.
    by_folder = {path.parent: path for path in histories}

    def runs_of(model: str) -> Iterator[Run]:
        for split, selection in enumerate(selections):
            variant = selection.winner_of(model)
            if isinstance(network := config.model(variant), Network):
                for seed in config.seeds:
                    history = by_folder[RESULTS / f"split-{split}/runs/{variant}/seed-{seed}"]
                    ending = Ending.load(history.with_name("run.json"))
                    yield Run(split, seed, network, ending, history)

    return {model: runs for model in config.models if (runs := list(runs_of(model)))}

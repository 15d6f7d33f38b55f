"""Predicted against true values, and the residuals."""

from collections.abc import Iterator

import numpy as np

from heldout.arrays import Floats
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.figures.canvas import BLUE, GREY, Canvas, Drawing, label

_MAX_TARGETS = 12
_MAX_SPLITS = 5


def regression(evidence: Evidence) -> Iterator[Drawing]:
    results, is_several = evidence.results[:_MAX_SPLITS], bool(evidence.task.targets)
    for position, target in enumerate(evidence.targets[:_MAX_TARGETS], 1):
        parts = [m.curves["targets"].get(target) if is_several else m.curves for m in results]
        scatters = [part["scatter"] for part in parts if part]
        if not scatters:
            continue
        predicted, true = (
            np.concatenate([s[key] for s in scatters]) for key in ("predicted", "observed")
        )
        scores = [(m.ensemble.targets or {})[target] if is_several else m for m in results]
        total = sum(score.samples or 0 for score in scores)

        remark = only_if(len(results) < len(evidence.results), f"The first {len(results)} splits. ")
        if len(true) < total:
            remark += f"{len(true):,} of {total:,} points, evenly spaced by rank of prediction."
        if len(evidence.targets) > _MAX_TARGETS:
            remark += f" Only the first {_MAX_TARGETS} targets are drawn."
        suffix, of = (f"-{position}", f": {target}") if is_several else ("", "")

        canvas = _scatter(predicted, true, f"Predicted {label(target)}", f"True {label(target)}")
        ends = [min(true.min(), predicted.min()), max(true.max(), predicted.max())]
        canvas.axes.plot(ends, ends, color=GREY, linewidth=0.9, linestyle="--")
        caption = f"Exact predictions lie on the diagonal. {remark}"
        yield canvas.finish(f"predicted{suffix}", f"Predicted against true{of}", caption)

        canvas = _scatter(
            predicted, true - predicted, f"Predicted {label(target)}", "True less predicted"
        )
        canvas.axes.axhline(0, color=GREY, linewidth=0.9, linestyle="--")
        caption = f"Points above zero were predicted too low. {remark}"
        yield canvas.finish(f"residuals{suffix}", f"Residuals{of}", caption)


def _scatter(x: Floats, y: Floats, x_name: str, y_name: str) -> Canvas:
    canvas = Canvas(x_name, y_name, size=(2.65, 2.45), left=0.75)
    canvas.axes.plot(x, y, "o", color=BLUE, markersize=3.5, markeredgewidth=0, alpha=0.55)
    return canvas

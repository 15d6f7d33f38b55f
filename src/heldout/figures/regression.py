"""Predicted against true values, and the residuals."""

from collections.abc import Iterator

import numpy as np

from heldout.core.arrays import Floats
from heldout.core.presentation import Drawing, Plotted
from heldout.figures.canvas import BLUE, GREY, Canvas, label
from heldout.phrases import only_if

_MAX_TARGETS = 12


def regression(plotted: Plotted) -> Iterator[Drawing]:
    is_several = len(plotted.targets) > 1
    for position, (target, total) in enumerate(list(plotted.targets.items())[:_MAX_TARGETS], 1):
        if not (curves := plotted.curves["targets"].get(target) if is_several else plotted.curves):
            continue
        predicted, true = (np.array(curves["scatter"][key]) for key in ("predicted", "observed"))
        remark = f"{len(true):,} of {total:,} predictions, evenly spaced by rank."
        remark = only_if(len(true) < total, remark)
        if len(plotted.targets) > _MAX_TARGETS:
            remark += f" Only the first {_MAX_TARGETS} targets are drawn."
        suffix, of = (f"-{position}", f": {target}") if is_several else ("", "")

        canvas = _scatter(predicted, true, f"Predicted {label(target)}", f"True {label(target)}")
        ends = [min(true.min(), predicted.min()), max(true.max(), predicted.max())]
        canvas.axes.plot(ends, ends, color=GREY, linewidth=0.9, linestyle="--")
        caption = f"Exact predictions lie on the diagonal. {remark}"
        yield canvas.finish(f"predicted{suffix}", f"Predicted against true{of}", caption)

        canvas = _scatter(
            predicted, true - predicted, f"Predicted {label(target)}", "True − predicted"
        )
        canvas.axes.axhline(0, color=GREY, linewidth=0.9, linestyle="--")
        caption = f"Points above zero were predicted too low. {remark}"
        yield canvas.finish(f"residuals{suffix}", f"Residuals{of}", caption)


def _scatter(x: Floats, y: Floats, x_name: str, y_name: str) -> Canvas:
    canvas = Canvas(x_name, y_name, size=(2.6, 2.45), left=0.9)
    canvas.axes.locator_params(axis="x", nbins=4)
    canvas.axes.plot(x, y, "o", color=BLUE, markersize=3.5, markeredgewidth=0, alpha=0.55)
    return canvas

"""The effect of each of a glm's splines, against the column's median."""

from collections.abc import Iterator

import numpy as np

from heldout.core.presentation import Drawing
from heldout.figures.canvas import BLUE, GREY, INK, Canvas, label
from heldout.models.glm.inference import Effect, Spline
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.figures.intervals import ticks_for_ratios
from heldout.report.wording import capital, p_clause

_MOST_PLOTS = 24
_LARGEST_LOG = 30


def spline_effects(name: str, evidence: Evidence) -> Iterator[Drawing]:
    splines = (spline for its in evidence.inferences[name] for spline in its.splines)
    effects = [(spline, effect) for spline in splines for effect in spline.effects]
    for at, (spline, effect) in enumerate(effects[:_MOST_PLOTS], 1):
        title = f"Effect of {evidence.label(spline.column)} in {name}" + only_if(
            effect.outcome, f", for {effect.outcome}"
        )
        yield _draw(f"spline-{at}-{name}", title, spline, effect, evidence)


def _draw(file: str, title: str, spline: Spline, effect: Effect, evidence: Evidence) -> Drawing:
    is_ratio = evidence.task.predicts_probabilities
    quantity = capital(evidence.terms.ratio) if is_ratio else "Difference in the mean"

    def shown(values: list[float]) -> list[float]:
        ratios = np.exp(np.clip(values, -_LARGEST_LOG, _LARGEST_LOG))
        return list(ratios) if is_ratio else values

    axis = quantity + only_if(is_ratio, " (log scale)")
    canvas = Canvas(label(evidence.label(spline.column), 34), axis, size=(2.6, 2.1), left=0.9)
    axes, legend = canvas.axes, {}
    axes.axhline(float(is_ratio), color=GREY, linewidth=0.9)
    if effect.low and effect.high:
        legend["95% band"] = canvas.band(spline.grid, shown(effect.low), shown(effect.high))
    axes.plot(spline.grid, shown(effect.values), color=BLUE)
    (legend["median"],) = axes.plot(spline.median, float(is_ratio), "o", color=INK, markersize=4)
    if is_ratio:
        axes.set_yscale("log")
        ticks_for_ratios(axes.yaxis)
    caption = (
        f"{quantity} against the median, {spline.median:.4g}, with the other terms held fixed."
    )
    caption += only_if(spline.where, f" It holds where {spline.where}.")
    caption += (
        " The band is pointwise."
        if effect.low
        else " Its terms have no intervals, so it has no band."
    )
    if spline.nonlinearity and (p_value := spline.nonlinearity.p_value) is not None:
        caption += f" For nonlinearity, {p_clause(p_value)}."
    return canvas.finish(file, title, caption, legend)

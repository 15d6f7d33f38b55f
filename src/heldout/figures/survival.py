"""Kaplan-Meier curves by predicted risk, the curves at the horizon, and scores over time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.artist import Artist

from heldout.core.presentation import Drawing, Plotted
from heldout.figures.canvas import BLUE, GREEN, GREY, ORANGE, Canvas, label
from heldout.figures.classification import classification
from heldout.phrases import only_if

_COLOURS = (BLUE, GREEN, "#b87e00", ORANGE)
_HEIGHT, _LINE = 2.1, 0.17


def survival(plotted: Plotted, horizon: float, *, has_competing: bool = False) -> Iterator[Drawing]:
    axis = f"Time ({label(next(iter(plotted.targets)))})"
    yield _risk_groups(plotted, axis, has_competing)
    at_the_horizon = (
        f" The outcome is an event by {plotted.time(horizon)}, with weights for the censored rows."
    )
    at_the_horizon += only_if(has_competing, " A competing event counts as no event.")
    for drawing in classification(plotted):
        yield replace(drawing, caption=drawing.caption + at_the_horizon)
    if plotted.curves.get("over_time", {}).get("time"):
        yield from _over_time(plotted, axis)
    yield _follow_up(plotted, axis, horizon)


def _risk_groups(plotted: Plotted, axis: str, has_competing: bool) -> Drawing:
    times, ticks = plotted.curves["axis"].values()
    groups = list(plotted.curves["risk_groups"].values())
    bottom = 0.72 + _LINE * len(groups)
    shown = "Cumulative incidence" if has_competing else "Proportion without the event"
    canvas = Canvas(axis, shown, size=(2.45, _HEIGHT), left=1.05, bottom=bottom)
    axes = canvas.axes

    def write(x: float, line: int, text: str, **style: Any) -> None:
        y = -(0.6 + _LINE * line) / _HEIGHT
        axes.text(x, y, text, transform=axes.get_xaxis_transform(), size=8.5, va="center", **style)

    write(-0.42 * times[-1], 0, "Number at risk, by predicted risk")
    for line, (group, colour) in enumerate(zip(groups, _COLOURS, strict=False), 1):
        heights = 1 - np.array(group["event_free"]) if has_competing else group["event_free"]
        axes.step(times[: len(heights)], heights, where="post", color=colour)
        lowest, _, highest = group["risks"]
        digits = int(groups[-1]["risks"][-1] < 0.1)
        write(
            -0.42 * times[-1],
            line,
            f"{100 * lowest:.{digits}f}-{highest:.{digits}%}",
            color=colour,
            weight="bold",
        )
        for tick, count in zip(ticks, group["at_risk"], strict=True):
            write(tick, line, f"{count / plotted.times_scored:.0f}", ha="center", color=colour)
    axes.set_xticks(ticks, [f"{tick:.4g}" for tick in ticks])
    axes.set(xlim=(-0.01 * times[-1], 1.01 * times[-1]), ylim=(0, None if has_competing else 1.02))
    caption = (
        "The rows are cut into groups by their predicted risk, as evenly as tied risks allow. A "
        "curve ends at the horizon, or with its group's last row."
    )
    caption += only_if(plotted.times_scored > 1, " Numbers at risk are means over the repeats.")
    if has_competing:
        return canvas.finish("cumulative_incidence", "Aalen-Johansen curves", caption)
    return canvas.finish("kaplan_meier", "Kaplan-Meier curves", caption)


def _over_time(plotted: Plotted, axis: str) -> Iterator[Drawing]:
    points = plotted.curves["over_time"]
    canvas = Canvas(axis, "ROC AUC", size=(2.75, 1.9))
    canvas.axes.plot(points["time"], points["roc_auc"], "o-", color=BLUE, markersize=3)
    canvas.axes.axhline(0.5, color=GREY, linewidth=0.9, linestyle="--")
    canvas.axes.set(xlim=(0, None), ylim=(min(0.45, min(points["roc_auc"]) - 0.02), 1))
    caption = "How well the risks tell the rows with an event by each time from those without."
    yield canvas.finish("auc_over_time", "AUC over time", caption)

    canvas, legend = Canvas(axis, "Brier score", size=(2.75, 1.9)), dict[str, Artist]()
    constant = np.divide(points["brier_score"], 1 - np.minimum(points["ipa"], 1 - 1e-12))
    (legend[plotted.name],) = canvas.axes.plot(
        points["time"], points["brier_score"], "o-", color=BLUE, markersize=3
    )
    (legend["one risk for all"],) = canvas.axes.plot(points["time"], constant, "--", color=GREY)
    canvas.axes.set(xlim=(0, None), ylim=(0, None))
    caption = (
        "Lower is better. Before the horizon, risks are scaled down by proportional hazards, with "
        "the timing of the events among these rows."
    )
    yield canvas.finish("brier_over_time", "Brier score over time", caption, legend)


def _follow_up(plotted: Plotted, axis: str, horizon: float) -> Drawing:
    points = plotted.curves["follow_up"]
    canvas = Canvas(axis, "Proportion still followed", size=(2.75, 1.9))
    canvas.axes.step(points["time"], points["followed"], where="post", color=BLUE)
    canvas.axes.axvline(horizon, color=GREY, linewidth=0.9, linestyle="--")
    canvas.axes.set(xlim=(0, None), ylim=(0, 1.02))
    median = (
        plotted.time(float(f"{points['median'][0]:.4g}")) if points["median"] else "not reached"
    )
    caption = (
        f"The reverse Kaplan-Meier curve. The median follow-up is {median}, and the dashed line is "
        "the horizon."
    )
    return canvas.finish("follow_up", "Follow-up", caption)

"""Scores side by side, each with its uncertainty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matplotlib.artist import Artist

from heldout.report.estimates import IN_TARGET_UNITS, Estimate, estimate
from heldout.report.evidence import Evidence
from heldout.report.figures.canvas import BLUE, GREY, INK, ORANGE, Canvas, Drawing, label, width_of
from heldout.report.models import model_rows
from heldout.report.tables import lists_splits
from heldout.report.wording import direction, metric_title

_MAX_LINES = 50
_FAR = 3
"""A baseline is left off the scale if it would make the scale this many times as long."""


@dataclass(frozen=True)
class _Line:
    name: str
    estimate: Estimate
    colour: str = INK
    seeds: Sequence[float | None] = ()

    @property
    def points(self) -> list[float]:
        points = [self.estimate.value, *(self.estimate.interval or ()), *self.seeds]
        return [point for point in points if point is not None]


def comparisons(evidence: Evidence) -> Iterator[Drawing]:
    colours = {"ensemble": BLUE, "baseline": GREY}
    lines = [
        _Line(p.name, p.headline, colours.get(p.kind, INK), [m.headline.value for m in p.members])
        for p in model_rows(evidence)
    ]
    others, baseline = [point for line in lines[:-1] for point in line.points], lines[-1]
    caption = "Each predictor's score."
    if others and _width([*others, *baseline.points]) > _FAR * _width(others) > 0:
        caption += f" The baseline, at {lines.pop().estimate.text}, is off the scale."
    yield _draw("models", "Models and ensembles", caption, lines, evidence.metric)

    if evidence.is_across_splits and lists_splits(evidence):
        lines = [
            _Line(name, estimate(metrics.ensemble, evidence.metric), BLUE)
            for name, metrics in zip(evidence.split_names, evidence.results, strict=True)
        ]
        caption = "The selected ensemble in each split."
        yield _draw("splits", "Splits", caption, lines, evidence.metric)


def targets(evidence: Evidence) -> Drawing:
    # Errors in the units of different targets can't share an axis.
    metric = "r2" if evidence.metric in IN_TARGET_UNITS else evidence.metric
    lines = [
        _Line(target, estimate(evidence.score_of_target(target), metric), BLUE)
        for target in evidence.targets
    ]
    return _draw("targets", "Targets", "The selected ensemble on each target.", lines, metric)


def _width(points: Sequence[float]) -> float:
    return max(points) - min(points)


def _draw(name: str, title: str, caption: str, lines: Sequence[_Line], metric: str) -> Drawing:
    if len(lines) > _MAX_LINES:
        caption += f" The first {_MAX_LINES} of {len(lines):,} are drawn."
    lines = lines[:_MAX_LINES]
    names = [label(line.name) for line in lines]
    left = width_of(names) + 0.15
    size = (4.3 - left, 0.25 * len(lines) + 0.1)
    canvas = Canvas(f"{metric_title(metric)} ({direction(metric)})", size=size, left=left)
    axes = canvas.axes
    legend: dict[str, Artist] = {}
    for row, line in enumerate(lines):
        if line.estimate.value is None:
            axes.text(0.02, row, "undefined", transform=axes.get_yaxis_transform(), va="center")
            continue
        if ends := line.estimate.interval:
            (bar,) = axes.plot(ends, [row, row], color=line.colour, solid_capstyle="butt")
            legend["95% interval"] = bar
        if seeds := [seed for seed in line.seeds if seed is not None]:
            (legend["single seeds"],) = axes.plot(
                seeds, [row + 0.28] * len(seeds), "|", color=ORANGE, markersize=4.5
            )
        axes.plot(line.estimate.value, row, "o", color=line.colour, markersize=5)
    axes.set_yticks(range(len(lines)), names)
    axes.set_ylim(len(lines) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return canvas.finish(name, title, caption, legend)

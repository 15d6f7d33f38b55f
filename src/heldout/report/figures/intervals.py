"""Scores side by side, each with its uncertainty."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from heldout.core.presentation import Drawing
from heldout.core.scoring import Metric
from heldout.core.task import metric_name
from heldout.figures.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    WIDTH,
    Canvas,
    label,
    on_two_lines,
    width_of,
)
from heldout.models.glm.terms import INTERCEPT
from heldout.phrases import counted, only_if
from heldout.report.design import listed_splits
from heldout.report.evidence import Evidence
from heldout.report.sections.drivers import importances
from heldout.report.sections.equations import (
    MOST_TERMS,
    about_the_classes,
    class_or_target,
    term_name,
    without_embeddings,
)
from heldout.report.sections.models import model_rows
from heldout.report.sections.sites import RATIO, site_estimates, site_metrics
from heldout.report.spreadsheets import ratios_of
from heldout.report.wording import (
    IN_TARGET_UNITS,
    Estimate,
    capital,
    estimate,
    metric_title,
    with_article,
)

_MAX_LINES, _MAX_COLUMNS = 60, 15
_FAR = 3
"""A baseline is left off the scale if it would make the scale this many times as long."""


@dataclass(frozen=True)
class _Line:
    name: str
    estimate: Estimate
    colour: str = INK
    seeds: Sequence[float | None] = ()
    marker: str = "o"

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
    caption = "Each model's score."
    if others and _width([*others, *baseline.points]) > _FAR * _width(others) > 0:
        caption += f" The baseline, at {lines.pop().estimate.text}, is off the scale."
    yield _draw("models", "Models compared", caption, lines, _axis(evidence.overall.headline))

    if splits := listed_splits(evidence):
        lines = [
            _Line(name, estimate(metrics.ensemble, evidence.metric), BLUE)
            for name, metrics in splits.items()
        ]
        caption = f"The score of {evidence.subject} in each split."
        yield _draw("splits", "Splits", caption, lines, _axis(evidence.overall.headline))


def sites(evidence: Evidence) -> Iterator[Drawing]:
    """Yield a forest plot of the headline metric, and one of the observed/expected ratio."""
    for at, (column, found) in enumerate(evidence.overall.sites.items(), 1):
        count = len(found.scores)
        for metric in only_if(count > 1, site_metrics(evidence)):
            estimates = site_estimates(column, metric, evidence)
            lines = [
                _Line(f"{name} ({evidence.said(counted(site.samples, 'row'))})", its)
                for (name, its), site in zip(estimates, found.scores.values(), strict=False)
            ][: _MAX_LINES - 2]
            caption = (
                f"{with_article(metric_name(metric))} of {evidence.subject} for each value of "
            )
            caption += f"{evidence.quoted(column)}, and pooled by a random-effects meta-analysis."
            caption += only_if(
                len(lines) < count, f" The first {len(lines)} of {count:,} are drawn."
            )
            pooled, *new_site = estimates[count:]
            lines.append(_Line(*pooled, BLUE, marker="D"))
            lines += [_Line(*its, ORANGE, marker="") for its in new_site if its[1].interval]
            name = "sites" + only_if(at > 1, f"-{at}") + only_if(metric == RATIO, "-ratio")
            title = f"{metric_title(metric)} by {evidence.label(column)}"
            if metric == RATIO:
                yield _draw(
                    name, title, caption, lines, f"{metric_title(metric)}\n(log scale)", null=1
                )
            else:
                yield _draw(name, title, caption, lines, _axis(evidence.task.metric(metric)))


def targets(evidence: Evidence) -> Drawing:
    # Errors in the units of different targets can't share an axis.
    metric = "r2" if evidence.metric in IN_TARGET_UNITS else evidence.metric
    lines = [
        _Line(evidence.label(target), estimate(evidence.score_of_target(target), metric), BLUE)
        for target in evidence.targets
    ]
    caption = f"The score of {evidence.subject} on each target."
    return _draw("targets", "Targets", caption, lines, _axis(evidence.task.metric(metric)))


def importance(evidence: Evidence) -> Iterator[Drawing]:
    found = importances(evidence)
    lines = [_Line(evidence.label(column), its, BLUE) for column, its in found.items()][
        :_MAX_COLUMNS
    ]
    caption = (
        f"How much worse {evidence.subject} scores when one column is shuffled among the held-out "
        "rows."
    )
    caption += only_if(
        len(lines) < len(found), f" These are the first {len(lines)} of {len(found):,}."
    )
    if lines:
        axis = f"Worsening of\n{metric_name(evidence.metric)}"
        yield _draw("importance", "Importance of each column", caption, lines, axis, null=0)


def forest_plots(evidence: Evidence) -> dict[str, list[Drawing]]:
    """Return each glm's: one, or one for each class or target."""
    title, plots = capital(evidence.terms.ratio), defaultdict[str, list[Drawing]](list)
    caption = "For a number, the ratio is per unit, so its size depends on the unit."
    for name, glm in evidence.glms.items():
        shown = without_embeddings(glm, evidence).coefficients
        terms = only_if(len(shown) <= MOST_TERMS, shown)
        for at, (outcome, own) in enumerate(groupby(terms, lambda term: term.outcome), 1):
            lines = []
            for term in own:
                ratio, low, high = ratios_of(term)
                if ratio and term.term != INTERCEPT:
                    ends = (low, high) if low and high else None
                    lines.append(
                        _Line(term_name(term, evidence), Estimate(ratio, ends, None), BLUE)
                    )
            if lines:
                about = class_or_target(outcome, evidence)
                file = f"ratios-{only_if(outcome, f'{at}-')}{name}"
                heading = f"{title}s of {name}{only_if(outcome, f' for {about}')}"
                axis = (
                    f"{title}\n({label(about)}; log scale)" if outcome else f"{title} (log scale)"
                )
                note = caption + about_the_classes(glm, evidence)
                plots[name].append(_draw(file, heading, note, lines, axis, null=1))
    return plots


def _axis(metric: Metric) -> str:
    return f"{metric_title(metric.name)}\n({metric.direction})"


def _width(points: Sequence[float]) -> float:
    return max(points) - min(points)


def _draw(
    name: str, title: str, caption: str, lines: Sequence[_Line], axis: str, null: int | None = None
) -> Drawing:
    """`null` is the value of no effect. If it is 1, the values are ratios."""
    if len(lines) > _MAX_LINES:
        caption += f" The first {_MAX_LINES} of {len(lines):,} are drawn."
    lines = lines[:_MAX_LINES]
    names = [on_two_lines(line.name) for line in lines]
    left, step = width_of(names) + 0.15, 0.33 if "\n" in "".join(names) else 0.23
    size = (WIDTH - 0.2 - left, step * len(lines) + 0.1)
    canvas = Canvas(axis, size=size, left=left, bottom=0.48 + 0.15 * axis.count("\n"))
    axes = canvas.axes
    axes.locator_params(axis="x", nbins=4)
    if null is not None:
        axes.axvline(null, color=GREY, linewidth=0.9)
    legend: dict[str, Artist] = {}
    for row, line in enumerate(lines):
        if line.estimate.value is None or (null == 1 and not line.estimate.value):
            axes.text(
                0.02, row, line.estimate.text, transform=axes.get_yaxis_transform(), va="center"
            )
            continue
        if ends := line.estimate.interval:
            (bar,) = axes.plot(ends, [row, row], color=line.colour, solid_capstyle="butt")
            legend.setdefault("95% interval", bar)
        if seeds := [seed for seed in line.seeds if seed is not None]:
            (legend["single seeds"],) = axes.plot(
                seeds, [row + 0.28] * len(seeds), "|", color=ORANGE, markersize=4.5
            )
        axes.plot(line.estimate.value, row, line.marker, color=line.colour, markersize=5)
    if null == 1:
        axes.set_xscale("log")
        ticks_for_ratios(axes.xaxis)
    axes.set_yticks(range(len(lines)), names)
    axes.set_ylim(len(lines) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")
    return canvas.finish(name, title, caption, legend)


def ticks_for_ratios(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    steps = [1, 2, 5] if high < 50 * low else [1, 3] if high < 500 * low else [1]
    axis.set_major_locator(
        MaxNLocator(4, steps=[1, 2, 5, 10])
        if high < 5 * low
        else LogLocator(subs=steps, numticks=6)
    )
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())

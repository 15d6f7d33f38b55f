"""Partial dependence: the mean prediction, with one column set to each of some values."""

from collections.abc import Iterator

import numpy as np
from matplotlib.artist import Artist
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from heldout.core.presentation import Drawing
from heldout.explain.explanation import PartialDependence
from heldout.figures.canvas import PALETTE, WIDTH, Canvas, label, width_of
from heldout.phrases import only_if
from heldout.report.evidence import Evidence


def partial_dependence(evidence: Evidence) -> Iterator[Drawing]:
    found = evidence.explanation.dependence if evidence.explanation else []
    means = [mean for column in found for its in _shown(column).values() for mean in its]
    quantity = evidence.terms.mean_prediction
    for position, stored in enumerate(found, 1):
        column = _labelled(stored, evidence)
        margin = 0.06 * (max(means) - min(means)) or 1
        limits = min(means) - margin, max(means) + margin
        draw = _by_level if column.kind == "categorical" else _along_an_axis
        canvas, legend = draw(column, quantity, limits)
        caption = (
            "The mean prediction if every row had this value. All these plots share one scale."
        )
        caption = only_if(position == 1, caption)
        caption += only_if(
            len(column.means) > len(PALETTE), f" The first {len(PALETTE)} outputs are drawn."
        )
        title = f"Partial dependence on {column.column}"
        yield canvas.finish(
            f"dependence-{position}", title, caption, legend if len(legend) > 1 else {}
        )


def _labelled(its: PartialDependence, evidence: Evidence) -> PartialDependence:
    values = its.values
    if its.kind == "categorical":
        values = [evidence.level(its.column, str(value)) for value in values]
    return its.model_copy(update={"column": evidence.label(its.column), "values": values})


def _shown(column: PartialDependence) -> dict[str, list[float]]:
    return dict(list(column.means.items())[: len(PALETTE)])


def _along_an_axis(
    column: PartialDependence, quantity: str, limits: tuple[float, float]
) -> tuple[Canvas, dict[str, Artist]]:
    canvas = Canvas(label(column.column, 34), quantity, size=(2.6, 1.9), left=0.9)
    canvas.axes.locator_params(axis="x", nbins=4)
    x, legend = np.array(column.values), dict[str, Artist]()
    if column.kind != "numeric":
        day = only_if(column.kind == "time-of-day", "1970-01-01T")
        x = np.array([f"{day}{value}" for value in column.values], "datetime64[us]")
        canvas.axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=6))
        canvas.axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))
    for colour, (name, means) in zip(PALETTE, _shown(column).items(), strict=False):
        (legend[name],) = canvas.axes.plot(x, means, "o-", color=colour, markersize=2.5)
    canvas.axes.set_ylim(limits)
    return canvas, legend


def _by_level(
    column: PartialDependence, quantity: str, limits: tuple[float, float]
) -> tuple[Canvas, dict[str, Artist]]:
    names = [label(str(value)) for value in column.values]
    left = width_of(names) + 0.15
    canvas = Canvas(quantity, size=(WIDTH - 0.2 - left, max(1.9, 0.18 * len(names))), left=left)
    axes, legend = canvas.axes, dict[str, Artist]()
    for colour, (name, means) in zip(PALETTE, _shown(column).items(), strict=False):
        (legend[name],) = axes.plot(means, range(len(names)), "o", color=colour, markersize=5)
    axes.locator_params(axis="x", nbins=4)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlim=limits, ylim=(len(names) - 0.4, -0.6))
    axes.grid(axis="y")
    return canvas, legend

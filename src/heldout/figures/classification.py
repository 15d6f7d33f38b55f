"""ROC, calibration, decision and precision-recall curves: one, or one per class or target."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.lines import Line2D

from heldout.core.presentation import Drawing, Plotted
from heldout.core.scoring import Curve
from heldout.figures.canvas import GREY, INK, ORANGE, PALETTE, Canvas
from heldout.phrases import only_if

_MAX_LINES = 120
_EMPTY_BARS = 4
"""So many in a row, a tenth of the histogram, are a gap in the predictions."""
_BAND = "95% band"
_DASHES = ("-", (0, (3, 1.2)))
_REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": (0, (3, 3))}


@dataclass(frozen=True)
class _Lines:
    """The stored curves of one kind, each with its class or target."""

    curves: Sequence[tuple[str, Curve]]
    names: Sequence[str]
    remark: str

    def draw(self, canvas: Canvas, x: str, y: str, **style: Any) -> dict[str, Artist]:
        """Return the legend, which is empty if there are too many names to tell apart."""
        is_named = 1 < len(self.names) <= len(PALETTE) * len(_DASHES)
        style |= {"linewidth": 1.6 if len(self.curves) <= 3 else 1.0}
        if len(self.curves) > 12:
            style["alpha"] = 0.6 if len(self.curves) <= 30 else 0.3
        legend: dict[str, Artist] = {}
        for name, curve in self.curves:
            dashes, colour = divmod(self.names.index(name) if is_named else 0, len(PALETTE))
            (legend[name],) = canvas.axes.plot(
                curve[x], curve[y], color=PALETTE[colour], linestyle=_DASHES[dashes], **style
            )
        return legend if is_named else {}


def classification(plotted: Plotted) -> Iterator[Drawing]:
    kinds = {
        "roc": _roc,
        "calibration": _calibration,
        "net_benefit": _net_benefit,
        "precision_recall": _precision_recall,
    }
    for kind, draw in kinds.items():
        # Labels of one class have no ROC curve, and several classes no net benefit.
        if (lines := _lines(plotted, kind)).curves:
            yield draw(lines, plotted)


def _by_name(plotted: Plotted, kind: str) -> Mapping[str, Any]:
    stored = plotted.curves
    return {"": stored} if kind in stored else stored.get("targets", stored.get("classes", {}))


def _lines(plotted: Plotted, kind: str) -> _Lines:
    curves = [(name, its[kind]) for name, its in _by_name(plotted, kind).items() if kind in its]
    names = [name for name, _ in curves[:_MAX_LINES]]
    remark = only_if(any(names), f"A line per {'target' if len(plotted.targets) > 1 else 'class'}.")
    if len(curves) > _MAX_LINES:
        remark += f" The first {_MAX_LINES} of {len(curves):,} are drawn."
    remark += plotted.curves_note
    return _Lines(curves[:_MAX_LINES], names, remark)


def _unit_square(x: str, y: str) -> Canvas:
    canvas = Canvas(x, y)
    canvas.axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return canvas


def _with_rivals(
    canvas: Canvas, lines: _Lines, plotted: Plotted, kind: str, x: str, y: str, **style: Any
) -> dict[str, Artist]:
    """Draw the lines and, if there is just one, its band and the reference model's line."""
    legend = lines.draw(canvas, x, y, zorder=3, **style)
    if lines.names != [""]:
        return legend
    legend = {plotted.name: canvas.axes.lines[-1]}
    if band := plotted.bands.get(kind):
        legend[_BAND] = canvas.band(band["x"], band["low"], band["high"])
    name, curves = plotted.reference or ("", {})
    if kind in ("roc", "net_benefit") and (its := curves.get(kind)):
        (legend[name],) = canvas.axes.plot(its[x], its[y], color=ORANGE, linewidth=1.1)
    return legend


def _band_note(legend: Mapping[str, Artist], plotted: Plotted) -> str:
    return only_if(_BAND in legend, plotted.band_note)


def _roc(lines: _Lines, plotted: Plotted) -> Drawing:
    canvas = _unit_square("1 − specificity", "Sensitivity")
    canvas.axes.plot([0, 1], [0, 1], **_REFERENCE)
    legend = _with_rivals(canvas, lines, plotted, "roc", "fpr", "tpr")
    if (counts := plotted.confusion) is not None:
        fpr, tpr = counts[:, 1] / counts.sum(axis=1)
        (legend["the threshold"],) = canvas.axes.plot(fpr, tpr, "o", color=INK, ms=4.5, zorder=4)
    caption = f"Closer to the top left is better, and the diagonal is chance. {lines.remark}"
    return canvas.finish("roc", "ROC curve", caption + _band_note(legend, plotted), legend)


def _precision_recall(lines: _Lines, plotted: Plotted) -> Drawing:
    canvas = _unit_square("Sensitivity (recall)", "Positive predictive value (precision)")
    # Steps from recall 0, as average precision sums them. Straight lines would flatter.
    stepped = [
        (name, {"recall": [0, *c["recall"]], "precision": [c["precision"][0], *c["precision"]]})
        for name, c in lines.curves
    ]
    lines = replace(lines, curves=stepped)
    legend = lines.draw(canvas, "recall", "precision", drawstyle="steps-pre")
    caption = lines.remark
    if (counts := plotted.confusion) is not None:
        canvas.axes.axhline(counts[1].sum() / counts.sum(), **_REFERENCE)
        caption = f"The dashed line is the share of positives. {caption}"
    return canvas.finish("precision_recall", "Precision and recall", caption, legend)


def _calibration(lines: _Lines, plotted: Plotted) -> Drawing:
    canvas = Canvas(*plotted.terms.calibration_axes, size=(2.75, 2.75))
    top = min(1, 1.1 * max(max(c["predicted"] + c["observed"]) for _, c in lines.curves)) or 1
    canvas.axes.plot([0, 1], [0, 1], **_REFERENCE)
    stored = _by_name(plotted, "calibration")
    cut = [(name, _where_predicted(its, "predicted", stored[name])) for name, its in lines.curves]
    if band := plotted.bands.get("calibration"):
        bands = {"calibration": _where_predicted(band, "x", plotted.curves, top / 80)}
        plotted = replace(plotted, bands=bands)
    lines = replace(lines, curves=cut)
    legend = _with_rivals(canvas, lines, plotted, "calibration", "predicted", "observed")
    for line in canvas.axes.lines[1 : 1 + len(cut)]:
        _dot_short_pieces(line, top / 40)
    canvas.axes.set(xlim=(-0.02 * top, 1.02 * top), ylim=(-0.02 * top, 1.02 * top))
    caption = (
        f"A lowess curve, which follows the diagonal if the model is calibrated. {lines.remark}"
    )
    if any(np.isnan(its["predicted"]).any() for _, its in cut):
        caption += " It is broken where there are no predictions."
    if risks := plotted.curves.get("risks"):
        legend |= _histograms(canvas, risks, top, plotted)
        caption += " The histograms show the predictions, each on a scale of its own."
    # The file keeps the name that it was released with.
    return canvas.finish(
        "reliability", "Calibration", caption + _band_note(legend, plotted), legend
    )


def _where_predicted(curve: Curve, x: str, stored: Mapping[str, Any], least: float = 0) -> Curve:
    """Break a curve, with NaN, wherever the histogram of the predictions has a wide gap.

    Each piece is at `least` so wide, or the band of a lone point could not be seen.
    """
    if not ((risks := stored.get("risks")) and curve[x]):
        return curve
    edges, along = np.array(risks["edges"]), np.array(curve[x])
    filled = np.flatnonzero(np.add(risks["negative"], risks["positive"]))
    points: list[float] = []
    for bars in np.split(filled, np.flatnonzero(np.diff(filled) > _EMPTY_BARS) + 1):
        low, high = max(edges[bars[0]], along[0]), min(edges[bars[-1] + 1], along[-1])
        if low <= high:
            more = max(0, least - (high - low)) / 2
            points += [np.nan, low - more, *along[(low < along) & (along < high)], high + more]
    drawn = {name: np.interp(points[1:], along, its).tolist() for name, its in curve.items()}
    return drawn | {x: points[1:]}


def _dot_short_pieces(line: Line2D, shortest: float) -> None:
    """Tied or lone predictions leave pieces that would be too short to see."""
    x = np.asarray(line.get_xdata())
    ends = pairwise([-1, *np.flatnonzero(np.isnan(x)), len(x)])
    if dots := [int(a + b) // 2 for a, b in ends if np.ptp(x[a + 1 : b]) < shortest]:
        line.set(marker="o", markersize=3.5, markevery=dots)


def _histograms(canvas: Canvas, risks: Curve, top: float, plotted: Plotted) -> dict[str, Artist]:
    """Draw those with the outcome upwards and the others downwards, under the curve."""
    axes, middle, legend = canvas.axes, -0.14 * top, dict[str, Artist]()
    axes.set_yticks([tick for tick in axes.get_yticks() if 0 <= tick <= 1.02 * top])
    for name, key, sign, colour in zip(
        plotted.outcomes[::-1], ("positive", "negative"), (1, -1), (INK, GREY), strict=True
    ):
        heights = 0.11 * top * np.divide(risks[key], max(*risks[key], 1))
        legend[name] = axes.stairs(
            middle + sign * heights, risks["edges"], baseline=middle, fill=True, color=colour
        )
    axes.set_ylim(-0.27 * top, 1.02 * top)
    return legend


def _net_benefit(lines: _Lines, plotted: Plotted) -> Drawing:
    canvas = Canvas("Threshold probability", "Net benefit")
    legend = _with_rivals(canvas, lines, plotted, "net_benefit", "threshold", "model")
    if len(lines.names) == 1:
        curve = lines.curves[0][1]
        (legend["treat all"],) = canvas.axes.plot(
            curve["threshold"], curve["treat_all"], **_REFERENCE
        )
    legend["treat none"] = canvas.axes.axhline(0, color=GREY, linewidth=0.9)
    top = max(0.01, *(max(curve["model"] + curve["treat_all"]) for _, curve in lines.curves))
    canvas.axes.set(xlim=(0, 1), ylim=(-0.15 * top, 1.25 * top))
    caption = (
        "Acting on the model helps at the thresholds where its curve is above the others. Net "
        "benefit is true positives per row, minus false ones weighted by the threshold's odds. "
        f"{lines.remark}"
    )
    return canvas.finish(
        "net_benefit", "Decision curve", caption + _band_note(legend, plotted), legend
    )

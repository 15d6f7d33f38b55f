"""ROC, precision-recall, reliability and net benefit: one line, or one per class or target."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from matplotlib.artist import Artist

from heldout.metrics.curves import Curve
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.figures.canvas import BLUE, GREY, ORANGE, PALETTE, Canvas, Drawing

_MAX_LINES = 120
_MIN_BIN = 5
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


def classification(evidence: Evidence) -> Iterator[Drawing]:
    kinds = {
        "roc": _roc,
        "precision_recall": _precision_recall,
        "reliability": _reliability,
        "net_benefit": _net_benefit,
    }
    for kind, draw in kinds.items():
        # Labels of one class have no ROC curve, and several classes no net benefit.
        if (lines := _lines(evidence, kind)).curves:
            yield draw(lines, evidence)


def _lines(evidence: Evidence, kind: str) -> _Lines:
    stored = evidence.overall.curves
    parts = {"": stored} if kind in stored else stored.get("targets", stored.get("classes", {}))
    curves = [(name, part[kind]) for name, part in parts.items() if kind in part]
    names = [name for name, _ in curves[:_MAX_LINES]]
    remark = only_if(any(names), f"A line per {'target' if evidence.task.targets else 'class'}.")
    if len(curves) > _MAX_LINES:
        remark += f" The first {_MAX_LINES} of {len(curves):,} are drawn."
    remark += only_if(evidence.is_across_splits, " All splits' predictions are taken together.")
    return _Lines(curves[:_MAX_LINES], names, remark)


def _unit_square(x: str, y: str) -> Canvas:
    canvas = Canvas(x, y)
    canvas.axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return canvas


def _only_counts(evidence: Evidence) -> dict[str, int] | None:
    """Return the confusion counts if there is just one curve for them to belong to."""
    return evidence.ensemble.confusion if evidence.task.has_threshold else None


def _roc(lines: _Lines, evidence: Evidence) -> Drawing:
    canvas = _unit_square("False positive rate", "True positive rate")
    canvas.axes.plot([0, 1], [0, 1], **_REFERENCE)
    legend = lines.draw(canvas, "fpr", "tpr")
    caption = f"The dashed diagonal is chance. {lines.remark}"
    if counts := _only_counts(evidence):
        fpr, tpr = (counts[a] / (counts[a] + counts[b]) for a, b in (("fp", "tn"), ("tp", "fn")))
        canvas.axes.plot(fpr, tpr, "o", color=ORANGE, markersize=5)
        caption += " The dot is the frozen threshold."
    return canvas.finish("roc", "ROC curve", caption, legend)


def _precision_recall(lines: _Lines, evidence: Evidence) -> Drawing:
    canvas = _unit_square("Recall", "Precision")
    # Steps from recall 0, as average precision sums them. Straight lines would flatter.
    stepped = [
        (name, {"recall": [0, *c["recall"]], "precision": [c["precision"][0], *c["precision"]]})
        for name, c in lines.curves
    ]
    lines = replace(lines, curves=stepped)
    legend = lines.draw(canvas, "recall", "precision", drawstyle="steps-pre")
    caption = lines.remark
    if counts := _only_counts(evidence):
        canvas.axes.axhline((counts["tp"] + counts["fn"]) / sum(counts.values()), **_REFERENCE)
        caption = f"The dashed line is the share of positives. {caption}"
    return canvas.finish("precision_recall", "Precision and recall", caption, legend)


def _reliability(lines: _Lines, evidence: Evidence) -> Drawing:
    canvas = _unit_square(*evidence.terms.reliability_axes)
    canvas.axes.plot([0, 1], [0, 1], **_REFERENCE)
    caption = f"Calibrated bins lie on the diagonal; small ones are noisy. {lines.remark}"
    if len(lines.curves) > 3:  # Their noise would hide the rest.
        least = _MIN_BIN * evidence.times_scored
        lines = replace(
            lines, curves=[(name, _full_bins(bins, least)) for name, bins in lines.curves]
        )
        caption += f" Bins of under {_MIN_BIN} samples are left out."
    legend = lines.draw(canvas, "predicted", "observed", marker="o", markersize=2)
    if len(lines.curves) == 1:
        bins = lines.curves[0][1]
        areas = 110 * np.divide(bins["samples"], max(bins["samples"]))
        canvas.axes.scatter(
            bins["predicted"], bins["observed"], areas, BLUE, linewidths=0, clip_on=False
        )
        caption += " A dot's area shows its bin's samples."
    return canvas.finish("reliability", "Reliability", caption, legend)


def _full_bins(bins: Curve, least: int) -> Curve:
    is_full = [samples >= least for samples in bins["samples"]]
    return {name: list(compress(values, is_full)) for name, values in bins.items()}


def _net_benefit(lines: _Lines, evidence: Evidence) -> Drawing:
    canvas = Canvas("Threshold", "Net benefit")
    canvas.axes.axhline(0, color=GREY, linewidth=0.9)
    caption = "True positives per sample, less false ones weighted by the threshold's odds. "
    caption += "Zero is acting on no sample"
    if len(lines.names) == 1:
        for _, curve in lines.curves:
            canvas.axes.plot(curve["threshold"], curve["treat_all"], **_REFERENCE)
        caption += ", and dashed is acting on all"
    legend = lines.draw(canvas, "threshold", "model")
    top = max(0.01, *(max(curve["model"] + curve["treat_all"]) for _, curve in lines.curves))
    canvas.axes.set(xlim=(0, 1), ylim=(-0.15 * top, 1.08 * top))
    return canvas.finish("net_benefit", "Net benefit", f"{caption}. {lines.remark}", legend)

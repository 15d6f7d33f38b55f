"""The confusion matrix."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from heldout.core.presentation import Drawing
from heldout.figures.canvas import BLUE, INK, WIDTH, Canvas, label, on_two_lines, width_of
from heldout.report.design import count_texts, words
from heldout.report.evidence import Evidence
from heldout.report.wording import threshold_text

_MAX_NAMED = 20
_MAX_WRITTEN = 10
_MAX_WRAPPED = 6


def confusion(evidence: Evidence) -> Drawing:
    matrix, classes = np.asarray(evidence.confusion), evidence.class_names
    shares = matrix / matrix.sum(axis=1, keepdims=True).clip(min=1e-300)
    is_weighted = bool(evidence.overall.weighted_confusion)
    cells = (
        "The numbers are weighted shares of all rows." if is_weighted else words(evidence).counts
    )
    caption = f"Shade is the share of the true class, from 0 to 1. {cells}"
    texts = (
        [f"{its:.1%}" for its in matrix.flat] if is_weighted else count_texts(matrix.flat, evidence)
    )

    if evidence.task.has_threshold:
        threshold = evidence.overall.threshold
        frozen = threshold_text(threshold) if isinstance(threshold, float) else "each split's own"
        caption = f"The threshold is {frozen}. {caption}"

    count = len(classes)
    side = min(2.7, 1.6 + 0.2 * count)
    if count <= _MAX_NAMED:
        names = [(on_two_lines if count <= _MAX_WRAPPED else label)(name, 16) for name in classes]
        margin = width_of(names)
        side = min(side, WIDTH - margin - 0.62)
        is_upright = margin > side / count
        bottom = 0.35 + (margin if is_upright else 0.13 + 0.15 * ("\n" in "".join(names)))
        canvas = Canvas("Predicted", "True", size=(side, side), left=margin + 0.42, bottom=bottom)
        canvas.axes.set_xticks(range(1, count + 1), names, rotation=90 if is_upright else 0)
        canvas.axes.set_yticks(range(1, count + 1), names)
    else:
        canvas = Canvas("Predicted class", "True class", size=(side, side))
        caption += " Classes are numbered as in the table of classes."
    axes, edges = canvas.axes, (0.5, count + 0.5, count + 0.5, 0.5)
    shades = LinearSegmentedColormap.from_list("shades", ["#f6f9fb", BLUE])
    axes.imshow(shares, shades, vmin=0, vmax=1, extent=edges, aspect="auto", interpolation="none")
    if count <= _MAX_WRITTEN:
        # Small enough for the longest count to fit its cell.
        longest = max(map(len, texts))
        size = min(11, 100 * side / count / longest, 36 * side / count)
        for (row, column), text in zip(np.ndindex(matrix.shape), texts, strict=True):
            colour = "white" if shares[row, column] > 0.65 else INK
            axes.text(column + 1, row + 1, text, ha="center", va="center", color=colour, size=size)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return canvas.finish("confusion", "Confusion matrix", caption)

"""The flow diagram of the rows."""

import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from heldout.core.presentation import Drawing
from heldout.figures.canvas import GREY, WIDTH, Canvas, label
from heldout.report.evidence import Evidence
from heldout.report.flow import Step, steps

_INNER = WIDTH - 0.4
_LINE, _PADDING, _GAP, _BETWEEN = 0.165, 0.14, 0.22, 0.08
_CHARACTERS_PER_INCH = 14


def flow(evidence: Evidence) -> Drawing:
    """Lay the steps out downwards, in inches."""
    every = list(steps(evidence))
    texts = [[_wrapped(box, _width(step)) for box in step.boxes] for step in every]
    heights = [max(map(len, boxes)) * _LINE + _PADDING for boxes in texts]
    total = sum(heights) + _GAP * (len(every) - 1)
    canvas = Canvas("", size=(_INNER, total), left=0.2, bottom=0.1)
    axes, top, above = canvas.axes, 0.0, 0.0
    axes.set(xlim=(0, _INNER), ylim=(total, 0))
    axes.axis("off")
    for step, boxes, height in zip(every, texts, heights, strict=True):
        width = _width(step)
        for at, lines in enumerate(boxes):
            left = _INNER - width if step.is_aside else at * (width + _BETWEEN)
            _box(axes, lines, left, top, width, height)
            if step.is_aside:
                _arrow(axes, (_INNER / 2, top + height / 2), (left, top + height / 2))
            elif step.follows:
                _arrow(axes, (left + width / 2, above), (left + width / 2, top))
        above = above if step.is_aside else top + height
        top += height + _GAP
    return canvas.finish("flow", "Flow of the rows", "")


def _width(step: Step) -> float:
    count = len(step.boxes)
    return _INNER / 2 - _GAP if step.is_aside else (_INNER - _BETWEEN * (count - 1)) / count


def _wrapped(box: Sequence[str], width: float) -> list[tuple[str, bool]]:
    """Return each line, and whether it is of the title."""
    room = int((width - 0.06) * _CHARACTERS_PER_INCH)
    return [
        (line, at == 0)
        for at, text in enumerate(box)
        for line in textwrap.wrap(label(text, 5 * room), room - 2 * (at == 0))
    ]


def _box(
    axes: Axes,
    lines: Sequence[tuple[str, bool]],
    left: float,
    top: float,
    width: float,
    height: float,
) -> None:
    axes.add_patch(
        Rectangle((left, top), width, height, fc="#f4f7f9", ec=GREY, lw=0.8, clip_on=False)
    )
    for at, (line, is_title) in enumerate(lines):
        y, weight = top + _PADDING / 2 + (at + 0.5) * _LINE, "bold" if is_title else "normal"
        axes.text(left + width / 2, y, line, ha="center", va="center", size=8.5, weight=weight)


def _arrow(axes: Axes, start: tuple[float, float], end: tuple[float, float]) -> None:
    style = {"arrowstyle": "-|>", "color": GREY, "shrinkA": 0, "shrinkB": 0}
    axes.annotate("", end, start, arrowprops=style)

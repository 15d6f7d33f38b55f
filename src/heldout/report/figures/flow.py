"""The flow diagram of the rows: read, left out and why, trained on and tested."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from heldout.audit.record import Audit, Partition
from heldout.core.presentation import Drawing
from heldout.figures.canvas import GREY, WIDTH, Canvas, label
from heldout.phrases import counted, only_if
from heldout.report.design import design, refit_rows
from heldout.report.evidence import Evidence
from heldout.report.wording import capital, span

_LEFT_OUT = {
    "unlabelled_rows": "no outcome",
    "invalid_smiles": "no valid SMILES",
    "zero_weights": "a weight of 0",
}
_ROLES = {"train": "Training", "validation": "Tuning", "test": "Test", "unused": "Unused"}
_INNER = WIDTH - 0.4
_LINE, _PADDING, _GAP, _BETWEEN = 0.165, 0.14, 0.22, 0.08
_CHARACTERS_PER_INCH = 14


@dataclass(frozen=True)
class Step:
    boxes: Sequence[Sequence[str]]
    """Side by side, each with a title and some lines."""
    is_aside: bool = False
    """Whether its rows leave the flow."""
    follows: bool = True


def flow(evidence: Evidence) -> Drawing:
    """Lay the steps out downwards, in inches."""
    every = evidence.said(list(steps(evidence)))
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


def steps(evidence: Evidence) -> Iterator[Step]:
    audits, first = evidence.audits, evidence.audits[0]
    whole = [first.all_rows] if first.all_rows else list(first.partitions.values())
    yield from _reading(first, evidence.samples, _positives([whole], evidence), "Read")
    if not (evidence.is_of_the_refit or evidence.is_published):
        each = only_if(len(audits) > 1, [f"In each of the {len(audits)} splits:"])
        yield Step([["Split", capital(design(evidence)) + ".", *each]])
    boxes = []
    for name, role in _ROLES.items():
        parts = [[a.partitions[name]] if name in a.partitions else [] for a in audits]
        if any(rows := [sum(part.rows for part in its) for its in parts]):
            role += only_if(name == "train" and evidence.config.split.inner_folds, " and tuning")
            role = "Validation cohort" if evidence.is_published else role
            boxes.append([role, f"{span(rows)} rows", *_positives(parts, evidence)])
    yield Step(boxes)
    if evidence.refit and not evidence.is_of_the_refit:
        yield Step([["Final model", f"Refitted on {refit_rows(evidence)}"]])
    if audit := evidence.external_audit:
        part = audit.partitions["external"]
        yield from _reading(audit, part.rows, _positives([[part]], evidence), "External set")


def _reading(audit: Audit, kept: int, outcomes: list[str], title: str) -> Iterator[Step]:
    lost = {_LEFT_OUT[its.check]: its.count for its in audit.findings if its.check in _LEFT_OUT}
    if not lost:
        yield Step([[title, f"{counted(kept, 'row')}, none left out", *outcomes]], follows=False)
        return
    yield Step([[title, counted(kept + sum(lost.values()), "row")]], follows=False)
    reasons = [f"{count:,} with {reason}" for reason, count in lost.items()]
    yield Step([["Left out", *reasons]], is_aside=True)
    yield Step([["Analysed", counted(kept, "row"), *outcomes]])


def _positives(by_split: Sequence[Sequence[Partition]], evidence: Evidence) -> list[str]:
    if not ((positive := evidence.task.positive) or evidence.task.has_events):
        return []
    counts = (
        sum(part.classes.get(positive, 0) if positive else part.events or 0 for part in parts)
        for parts in by_split
    )
    return [f"{span(counts)} {evidence.outcome_name}"]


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

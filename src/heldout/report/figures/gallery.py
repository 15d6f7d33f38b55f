"""Which figures a report has, and the folder that holds them."""

from dataclasses import dataclass
from pathlib import Path

from heldout.report.evidence import Evidence
from heldout.report.figures.canvas import Drawing, styled
from heldout.report.figures.confusion import confusion
from heldout.report.figures.intervals import comparisons, targets
from heldout.report.figures.learning import learning_curves


@dataclass(frozen=True)
class Gallery:
    comparisons: list[Drawing]
    curves: list[Drawing]
    breakdown: list[Drawing]
    """The confusion matrix or, with several targets, the score of each."""
    learning: list[Drawing]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for drawing in [*self.comparisons, *self.curves, *self.breakdown, *self.learning]:
            (folder / f"{drawing.name}.svg").write_bytes(drawing.svg)
            (folder / f"{drawing.name}.png").write_bytes(drawing.png)


def draw_all(evidence: Evidence) -> Gallery:
    with styled():
        if evidence.task.targets:
            breakdown = [targets(evidence)]
        else:
            breakdown = [confusion(evidence)] if evidence.task.has_classes else []
        return Gallery(
            comparisons=list(comparisons(evidence)),
            curves=list(evidence.task.figures(evidence)),
            breakdown=breakdown,
            learning=list(learning_curves(evidence)),
        )

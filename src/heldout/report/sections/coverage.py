"""How often the conformal ranges or sets held the true value."""

from heldout.evaluation.results import Covered
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import number


def coverage(evidence: Evidence) -> Table | None:
    if not (found := evidence.overall.conformal):
        return None
    # Widths in the units of several targets have no mean.
    parts = only_if(not found.targets, [(Cell("All rows"), found.overall)])
    parts += [(Cell(name, "true class"), its) for name, its in found.classes.items()]
    parts += [(Cell(name, "target"), its.overall) for name, its in found.targets.items()]
    for column, subgroups in ({} if found.targets else found.slices).items():
        parts += [(Cell(value, column), its) for value, its in subgroups.items()]
    rows = [_row(name, its, found.level) for name, its in parts]

    has_classes = evidence.task.has_classes
    size = "Mean classes in a set" if has_classes else "Mean width"
    note = (
        f"Each row gets a {_noun(evidence)} that should hold its true value {found.level * 100:g}% "
        "of the time, on average over rows like the tuning rows. That is not promised for each "
        "subgroup."
        + only_if(any(row.style for row in rows), " Marked lines clearly fall short.")
        + only_if(
            evidence.is_validation, " These rows sized them, so only the test rows can check that."
        )
    )
    header = ["", "Rows", "Coverage", size, "Sets of one class", "Empty sets"]
    return Table(f"Coverage of the conformal {_noun(evidence)}s", header, rows, note)


def coverage_sentence(evidence: Evidence) -> str:
    if not (found := evidence.overall.conformal):
        return ""
    return (
        f"We made {found.level * 100:g}% split-conformal prediction {_noun(evidence)}s from the "
        "tuning predictions. The model was tuned on the same rows, so the guarantee is approximate."
    )


def _noun(evidence: Evidence) -> str:
    return "set" if evidence.task.has_classes else "range"


def _row(name: Cell, covered: Covered, level: float) -> Row:
    interval = " to ".join(f"{end:.1%}" for end in covered.interval or ())
    shares = ["" if its is None else f"{its:.1%}" for its in (covered.single, covered.empty)]
    size = "unbounded" if covered.size is None else number(covered.size)
    cells: list[Cell | str] = [
        name,
        f"{covered.samples:,}",
        Cell(f"{covered.coverage:.1%}", interval),
        size,
        *shares,
    ]
    return Row(cells, only_if(covered.interval and covered.interval[1] < level, "warning"))

"""What the config decides about a file's cells: whether its index is used, and its codes read."""

from collections.abc import Iterable
from dataclasses import replace

import pyarrow.compute as pc

from heldout.config.data import Data
from heldout.config.split import SplitColumns
from heldout.core.schema import Finding
from heldout.core.task import task_for
from heldout.phrases import quoted
from heldout.reading.formats.source import Periods, ValueLabels
from heldout.reading.tables import Cells


def as_configured(files: dict[str, Cells], data: Data, split: SplitColumns) -> dict[str, Cells]:
    """Settle the files of one study together, so that a column reads alike in all."""
    configured = {}
    for key, cells in files.items():
        decoded = [name for name in cells.codings if _is_decoded(name, cells, files, data, split)]
        cells = _reporting_labels(cells.decoding(decoded), decoded, data)
        configured[key] = _without_unused_index(cells, data, split)
    return configured


def _is_decoded(
    name: str, cells: Cells, files: dict[str, Cells], data: Data, split: SplitColumns
) -> bool:
    coding = cells.codings[name]
    time, site = (split.column, None) if split.column_is_time else (None, split.column)
    if isinstance(coding, Periods):
        # As a name, a period's number serves as well, and splits and ledgers already hold it.
        names = [*data.outcomes, data.id, split.group, site, *data.categorical, *data.text]
        return not _is_named(name, cells, names)
    if _is_named(name, cells, [data.id]):
        return False
    if coding.are_quantities:
        return True
    if _is_named(name, cells, [time, *([] if task_for(data.task).has_classes else data.targets)]):
        return False
    is_listed = _is_named(name, cells, [*data.categorical, *data.text])
    return all(_has_labels(other, name, coding, is_listed) for other in files.values())


def _has_labels(cells: Cells, name: str, coding: ValueLabels, is_listed: bool) -> bool:
    """Whether a file can give a column by its labels. A CSV has either those or the codes."""
    for found in cells.finder.matches(name):
        if isinstance(own := cells.codings.get(found), ValueLabels):
            return own.is_complete or is_listed
        words = pc.unique(cells.text(found).drop_null()).to_pylist()
        return not words or coding.are_among(words)
    return True


def _reporting_labels(cells: Cells, decoded: list[str], data: Data) -> Cells:
    """A label on a few of a quantity's values, such as 99 for "Refused", is often no value."""
    findings = []
    for name, coding in cells.codings.items():
        if not isinstance(coding, ValueLabels) or not coding.used or name in decoded:
            continue
        is_feature = (
            not _is_named(name, cells, [data.id, *data.exclude])
            if data.features is None
            else _is_named(name, cells, data.features)
        )
        if is_feature or _is_named(name, cells, data.outcomes):
            shown = ", ".join(f"{c} is {quoted(coding.labels[c])}" for c in coding.used[:5])
            findings.append(
                Finding(
                    check="unused_labels",
                    count=len(coding.used),
                    columns=[name],
                    message=f"In {cells.path}, {quoted(name)} is read by its values and not by "
                    "their labels. If one means that there is no value, add it to data.missing. "
                    "If a feature's values are codes, list it in data.categorical.",
                    examples=f"There, {shown}{', ...' if len(coding.used) > 5 else '.'}",
                )
            )
    return replace(cells, findings=[*cells.findings, *findings])


def _without_unused_index(cells: Cells, data: Data, split: SplitColumns) -> Cells:
    """A row counter is no feature unless the config asks for it."""
    lists = [*data.outcomes, *(data.features or []), *data.exclude, *data.categorical, *data.text]
    names = [*lists, data.id, data.smiles, split.group, split.column]
    if cells.index is None or _is_named(cells.index, cells, names):
        return cells
    finding = Finding(
        check="unused_index",
        count=1,
        message=f"Left out {quoted(cells.index)}, the index that pandas saved in {cells.path}. "
        "To use it, name it in data.id, data.features or split.column.",
    )
    table = cells.table.changed({cells.index: None}.items())
    return replace(cells, table=table, index=None, findings=[*cells.findings, finding])


def _is_named(name: str, cells: Cells, names: Iterable[str | None]) -> bool:
    return any(name in cells.finder.matches(wanted) for wanted in names if wanted is not None)

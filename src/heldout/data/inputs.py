"""The columns that a study learns from, read from another file with the study's types."""

import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.codes import Coding, Periods
from heldout.data.columns import ColumnReader, type_of
from heldout.data.ids import SAMPLE_ID
from heldout.data.reading import stored_name
from heldout.data.samples import Samples
from heldout.data.tables import Cells
from heldout.errors import HeldoutError
from heldout.phrases import quoted


def decoded_like(study: Samples, cells: Cells) -> Cells:
    """Give each column by its codes or by what they stand for, as the study has it."""
    schema = study.schema
    used = [*schema.inputs, *schema.outcomes, schema.id, schema.group, schema.split_column]
    names = {found: name for name in used if name for found in cells.finder.matches(name)}
    return cells.decoding(
        found
        for found, coding in cells.codings.items()
        if (_was_decoded(study, names[found], coding) if found in names else coding.is_complete)
    )


def _was_decoded(study: Samples, name: str, coding: Coding) -> bool:
    # A study may be loaded without the columns whose type its schema gives.
    schema, is_loaded = study.schema, name in study.table.column_names
    kind = schema.features.get(name) or (type_of(study.table[name]) if is_loaded else "categorical")
    if kind not in ("numeric", "categorical"):
        return True  # Codes are never dates.
    if isinstance(coding, Periods):
        return False
    if name == schema.id:
        return False
    if kind == "numeric" or coding.are_quantities:
        return coding.are_quantities
    if name in schema.text or not is_loaded:
        return True
    return coding.are_among(pc.unique(study.table[name].drop_null()).to_pylist())


class LikeTheStudy:
    """Finds and types a file's columns. Messages start with `key`."""

    def __init__(self, reader: ColumnReader, study: Samples, key: str) -> None:
        self._reader, self._study, self._key = reader, study, key
        self._inputs = set(study.schema.sources)

    def find(self, name: str) -> str:
        cells = self._reader.cells
        name = SAMPLE_ID if name == stored_name(SAMPLE_ID) else name
        found = cells.finder.find(name, self._key)
        if found != name and found in self._inputs:
            raise HeldoutError(
                f"{self._key}: {cells.path} has the column {quoted(found)} but not "
                f"{quoted(name)}, and the study uses both. Add it."
            )
        return found

    def words(self, name: str) -> list[str]:
        known: list[str] = pc.unique(self._study.table[name].drop_null()).to_pylist()
        return known

    def features(self) -> dict[str, pa.ChunkedArray]:
        """Return the features and the columns of text, under the study's names."""
        reader, schema = self._reader, self._study.schema
        typed = {name: reader.cells.text(self.find(name)) for name in schema.text}
        lists = schema.lists
        kinds = {name: kind for name, kind in schema.features.items() if name not in lists}
        numeric = (name for name, kind in kinds.items() if kind == "numeric")
        plain = reader.plain_numbers(
            n for name in numeric for n in reader.cells.finder.matches(name)
        )
        for name, kind in kinds.items():
            known = self.words(name) if kind == "categorical" else []
            found = self.find(name)
            is_plain = kind == "numeric" and found in plain
            typed[name] = plain[found] if is_plain else reader.as_type(found, kind, known)
        for name in dict.fromkeys(lists.values()):
            own = (feature for feature, column in lists.items() if column == name)
            typed.update(zip(own, reader.lists(self.find(name), must=True).values(), strict=True))
        return typed

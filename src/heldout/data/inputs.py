"""The columns that a study learns from, read from another file with the study's types."""

import pyarrow as pa
import pyarrow.compute as pc

from heldout.data.columns import ColumnReader
from heldout.data.missing_codes import missing_codes
from heldout.data.reading import stored_name
from heldout.data.samples import Samples
from heldout.errors import HeldoutError
from heldout.ids import SAMPLE_ID
from heldout.phrases import quoted


class LikeTheStudy:
    """Finds and types a file's columns. Messages start with `key`."""

    def __init__(self, reader: ColumnReader, study: Samples, key: str) -> None:
        self._reader, self._study, self._key = reader, study, key

    def find(self, name: str) -> str:
        cells = self._reader.cells
        name = SAMPLE_ID if name == stored_name(SAMPLE_ID) else name
        found = cells.finder.find(name, self._key)
        if found != name and found in self._study.schema.inputs:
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
        for name, kind in schema.features.items():
            known = self.words(name) if kind == "categorical" else []
            typed[name] = reader.as_type(self.find(name), kind, known)
        reader.findings += missing_codes(typed, {})
        return typed

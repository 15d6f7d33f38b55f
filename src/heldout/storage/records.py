"""The bases of typed records."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict

from heldout.storage.files import read_json, write_json
from heldout.storage.provenance import Provenance


class Record(BaseModel):
    """A frozen set of plain values."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Stored(Record):
    """A record that is a JSON file of its own."""

    def save(self, path: Path, provenance: Provenance) -> None:
        write_json(path, {**self.model_dump(mode="json"), "provenance": provenance})

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate(read_json(path))

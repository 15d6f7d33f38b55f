"""The base of every typed record that is stored as JSON."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """A frozen set of plain values."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

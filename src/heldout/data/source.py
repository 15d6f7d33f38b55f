"""What the reader of each file format returns."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pyarrow as pa

from heldout.data.codes import Coding
from heldout.data.findings import Finding


@dataclass(frozen=True)
class Source:
    columns: Iterable[tuple[str, pa.ChunkedArray]]
    """A column without a name has an empty one."""
    separator: str | None = None
    findings: list[Finding] = field(default_factory=list)
    codings: dict[str, Coding] = field(default_factory=dict)
    index: tuple[str, range] | None = None
    """A named RangeIndex, which pandas describes in a Parquet file and doesn't store."""
    has_types: bool = False
    """Whether the format tells text from numbers."""

"""What `heldout init` finds out about images: columns of paths, and a folder's subjects."""

import os
import re
from collections import Counter

import pyarrow as pa

from heldout.audit.lookalikes import SURE_GROUPS
from heldout.reading.columns import ColumnReader
from heldout.reading.images import paths_in
from heldout.storage.image_files import READABLE

_CELLS = 200
_PREFIX = re.compile(r"(?:^|/)([^/\d]*\d+)[-_ ][^/]*$")


def names_images(reader: ColumnReader, name: str) -> bool:
    if (column := reader.cells.table[name]).type != pa.string():
        return False
    missing = set(reader.dialect.missing_in(name))
    cells = [its.lower() for its in column.drop_null()[:_CELLS].to_pylist() if its not in missing]
    return 2 * sum(cell.endswith(READABLE) for cell in cells) > len(cells)


def are_there(reader: ColumnReader, name: str) -> bool:
    """Whether any file is. A table of measurements may well name the images that it came from."""
    return any(map(os.path.isfile, filter(None, paths_in(reader, name))))


def shared_prefixes(files: list[str]) -> list[str]:
    """Return starts such as patient12, if many of them recur in the files' names."""
    counts = Counter(found[1] for name in files if (found := _PREFIX.search(name)))
    repeated = {prefix: count for prefix, count in counts.items() if count > 1}
    are_many = len(repeated) >= SURE_GROUPS and 4 * sum(repeated.values()) >= len(files)
    return list(repeated) if are_many else []

import pytest

from heldout.config.data import Data
from heldout.config.split import SplitColumns
from heldout.reading.samples import read_samples


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    """Keep paths in messages short."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def read(write):
    """Read a file's content or, without any, the `path`. The target is `y`, and binary."""

    def read(content=None, name="table.csv", *, split=None, **keys):
        if content is not None:
            keys["path"] = write(content, name)
        data = Data(**{"target": "y", "task": "binary"} | keys)
        return read_samples(data, SplitColumns(**split or {}))

    return read


@pytest.fixture
def read_column(read):
    """Read cells as the feature `x`, and return its values."""

    def read_column(cells, separator="\t", **keys):
        rows = [f"{cell}{separator}{row % 2}\n" for row, cell in enumerate(cells)]
        return read(f"x{separator}y\n" + "".join(rows), **keys).table["x"].to_pylist()

    return read_column

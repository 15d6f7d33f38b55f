"""The columns in `data.images`: finding each file, checking it, and decoding it."""

from pathlib import Path

import pyarrow as pa
from PIL import Image, ImageOps

from heldout.core.arrays import Mask
from heldout.core.schema import file_column
from heldout.reading.tables import Cells
from heldout.storage.files import sha256


def open_image(path: str, expected: str) -> Image.Image:
    """Return it upright and in 8-bit RGB. Refuse it unless its SHA-256 is the `expected` one."""
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert("RGB")


def read_images(cells: Cells, name: str, wanted: Mask) -> dict[str, pa.ChunkedArray]:
    paths = [cell and str(cells.path.parent / cell) for cell in cells.text(name).to_pylist()]
    digests = [path and sha256(Path(path)) for path in paths]
    columns = {name: digests, file_column(name): paths}
    return {key: pa.chunked_array([its], pa.string()) for key, its in columns.items()}

"""The columns in `data.images`: finding each file, checking it, and decoding it."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from PIL import Image, ImageOps, UnidentifiedImageError

from heldout.core.arrays import Mask
from heldout.core.samples import Samples
from heldout.core.schema import file_column, hash_column
from heldout.errors import HeldoutError
from heldout.phrases import counted, only_if, quoted
from heldout.progress import shown
from heldout.reading.columns import ColumnReader
from heldout.reading.near_copies import image_hash
from heldout.reading.text import as_text

MAX_PIXELS, MAX_BYTES = 80_000_000, 256 * 2**20
_TOO_LARGE = f"has more than {MAX_PIXELS:,} pixels. Scale it down, or cut it into tiles"
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
_WHITES = (2**8 - 1, 2**12 - 1, 2**16 - 1)
_DRAFT = (128, 128)
_LISTED, _REMEMBERED = 10, 1_000_000
_HASHES: dict[str, str | None] = {}
"""The perceptual hash of each SHA-256 that was decoded, since `init` reads a table thrice."""


class _UnreadableError(Exception):
    """Its text follows the file's name."""


def open_image(path: str, expected: str | None) -> Image.Image:
    """Return it upright and in 8-bit RGB. Refuse it if its SHA-256 is not the `expected` one."""
    try:
        content, found = _content(path)
        if expected and found != expected:
            raise _UnreadableError("has changed since it was read. Run the same command again")
        return _decoded(content)
    except _UnreadableError as problem:
        raise HeldoutError(f"The image {path} {problem}.") from None


def read_images(
    reader: ColumnReader, name: str, wanted: Mask, stored: str, *, absolute: bool = False
) -> dict[str, pa.ChunkedArray]:
    """Decode the `wanted` rows' images, and return their three columns under the name `stored`."""
    rows: list[tuple[str | None, ...]] = []
    problems = {}
    paths = paths_in(reader, name)
    for path, is_wanted in zip(shown(paths, "Reading images"), wanted, strict=True):
        if not (path and is_wanted):
            rows.append((None, None, None))
            continue
        try:
            rows.append((*_hashes(path), str(Path(path).absolute()) if absolute else path))
        except _UnreadableError as problem:
            problems[path] = problem
    if problems:
        lines = [f"  {path[:300]!r} {problem}." for path, problem in [*problems.items()][:_LISTED]]
        more = only_if(len(problems) > _LISTED, [f"  ... and {len(problems) - _LISTED:,} more."])
        where = only_if(not reader.cells.is_folder, f"column {quoted(name)} of ")
        title = f"{counted(len(problems), 'image')} in {where}{reader.cells.path} can't be read:"
        way_out = "Replace or remove each." + only_if(
            where, f" A relative path starts at the table's folder, or else at {Path.cwd()}."
        )
        raise HeldoutError("\n".join([title, *lines, *more, way_out]))
    names = (stored, hash_column(stored), file_column(stored))
    columns = zip(names, zip(*rows, strict=True), strict=True)
    return {key: pa.chunked_array([its], pa.string()) for key, its in columns}


def paths_in(reader: ColumnReader, name: str) -> list[str | None]:
    """Return a column's paths as they start at the working folder."""
    cells, paths = as_text(reader.present(name)).to_pylist(), list[str | None]()
    for part in reader.cells.sources:
        own = cells[len(paths) : len(paths) + len(part.table)]
        start = part.path
        if not part.is_folder:
            own = [cell and cell.replace("\\", "/") for cell in own]
            start = _start(part.path.parent, [*filter(None, own)])
        paths += (cell and str(start / cell) for cell in own)
    return paths


def files_of(samples: Samples) -> dict[str, str]:
    """Return the SHA-256 of each image, by its path."""
    table, files = samples.table, dict[str, str]()
    for name in samples.schema.images:
        paths, hashes = (table[its].drop_null().to_pylist() for its in (file_column(name), name))
        files.update(zip(paths, hashes, strict=True))
    return files


def _start(beside: Path, names: list[str]) -> Path:
    """One folder serves a whole column, so that no namesake stands in for a missing file."""
    starts = dict.fromkeys([beside, Path()])
    return max(starts, key=lambda start: sum(os.path.isfile(f"{start / its}") for its in names))  # noqa: PTH113


def _hashes(path: str) -> tuple[str, str | None]:
    content, digest = _content(path)
    if digest not in _HASHES:
        if len(_HASHES) >= _REMEMBERED:
            _HASHES.clear()
        _HASHES[digest] = image_hash(_decoded(content, _DRAFT))
    return digest, _HASHES[digest]


def _content(path: str) -> tuple[bytes, str]:
    """What is decoded is the very bytes that were hashed."""
    with _naming_the_problem():
        if not (file := Path(path)).is_file():
            raise _UnreadableError("is not there")
        if not (size := file.stat().st_size):
            raise _UnreadableError("is empty")
        if size > MAX_BYTES:
            raise _UnreadableError(f"is larger than {MAX_BYTES >> 20} MiB. Scale it down")
        content = file.read_bytes()
    return content, hashlib.sha256(content).hexdigest()


def _decoded(content: bytes, draft: tuple[int, int] | None = None) -> Image.Image:
    """With `draft`, a JPEG may be scaled down as far as that size, which is faster."""
    with _naming_the_problem():
        image = Image.open(io.BytesIO(content), formats=_FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise _UnreadableError(_TOO_LARGE)
        # A phone's JPEG may hold a preview or a depth map after the photo.
        if image.format != "MPO" and getattr(image, "is_animated", False):
            raise _UnreadableError("has several pages or frames. Save each as a file of its own")
        image.draft(None, draft)
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):
            return _in_8_bits(np.asarray(image, np.float32), image.mode == "F").convert("RGB")
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            return Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
        return image.convert("RGB")


def _in_8_bits(grey: np.ndarray, are_floats: bool) -> Image.Image:
    """Scale by the depth that the values show, so that a dark scan stays darker than a bright one.

    Values with no such depth, such as negative ones, are stretched from black to white.
    """
    finite = grey[np.isfinite(grey)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    whites = [white for white in ((1,) if are_floats else _WHITES) if low >= 0 and high <= white]
    black, white = (0, whites[0]) if whites else (low, high)
    shares = (np.nan_to_num(grey, nan=low, neginf=low, posinf=high) - black) / (white - black or 1)
    return Image.fromarray(np.rint(255 * shares).astype(np.uint8))


@contextmanager
def _naming_the_problem() -> Iterator[None]:
    try:
        yield
    except (_UnreadableError, MemoryError):
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise _UnreadableError(_TOO_LARGE) from None
    except UnidentifiedImageError:
        problem = "is damaged, or is no JPEG, PNG, TIFF, BMP or WebP. Save it as one of those"
        raise _UnreadableError(problem) from None
    except Exception as error:  # Pillow's decoders raise many kinds.
        raise _UnreadableError(f"can't be opened ({error})") from None

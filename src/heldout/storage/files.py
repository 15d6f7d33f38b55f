"""Stored files: written whole or not at all, read in the present format, and hashed."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json

from heldout.errors import HeldoutError
from heldout.storage.migrate import FORMAT, LaterFormatError, implied, upgraded

UNSETTLED = "changed while it was in use"
"""Stands for the hash of a file whose content is not known. No file matches it."""

NamedFiles = Callable[[str], Sequence[Path]]
"""Gives the files under each name in a rule's inputs, and none for a name that the rule lacks."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = to_json({"format": FORMAT, **content}, indent=2)  # json.dumps indents ten times slower.
    from_json(text, allow_inf_nan=False)  # Refuses NaN, which no other reader of JSON would take.
    with replacing(path) as scratch:
        scratch.write_bytes(text + b"\n")


def write_lines(path: Path, lines: Iterable[bytes]) -> None:
    """Replace the whole of a ledger, so that a kill or a full disk can't tear a line."""
    with replacing(path.resolve()) as scratch, scratch.open("wb") as file:
        file.writelines(line + b"\n" for line in lines)
        file.flush()
        os.fsync(file.fileno())


def read_json(path: Path) -> dict[str, Any]:
    try:
        content: dict[str, Any] = from_json(path.read_bytes())
    except FileNotFoundError:
        if found := implied(path):
            return found
        raise
    except ValueError as error:
        raise HeldoutError(f"{path} is damaged ({error}). Delete it and run again.") from None
    return upgraded(content, path)


def refuse_a_later_format(path: Path) -> None:
    """A JSON file that is missing or damaged passes, since it can be made again."""
    try:
        read_json(path)
    except LaterFormatError:
        raise
    except (OSError, HeldoutError):
        return


def require_file(path: Path, start: Path = Path()) -> None:
    if not (start / path).resolve().is_file():
        raise HeldoutError(
            f"There is no file {path}. Check the name; a relative path starts at {start.resolve()}."
        )


def sha256(path: Path) -> str:
    """Hash a file, or a folder by the names and the content of all that is in it."""
    if path.is_dir():
        return digest({inner.name: sha256(inner) for inner in _inside(path)})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def statuses(path: Path) -> Iterator[os.stat_result]:
    """Yield the status of each file that `sha256` would read."""
    if path.is_dir():
        for inner in _inside(path):
            yield from statuses(inner)
    elif path.exists():
        yield path.stat()


def _inside(folder: Path) -> list[Path]:
    found = sorted(folder.iterdir())
    return [p for p in found if not p.name.startswith((".", "__pycache__")) and p.exists()]


def digest(value: object) -> str:
    """Return the SHA-256 of plain values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()

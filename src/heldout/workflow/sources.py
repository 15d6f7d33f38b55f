"""The code that a stage uses, found by following its script's imports."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import heldout
from heldout.storage.provenance import LIBRARIES

_PACKAGE = Path(heldout.__file__).parent
# Every run reads all stages' imports, and `ast` would take ten times as long.
_IMPORT = re.compile(r"^ *(?:from|import) ([\w.]+)", re.MULTILINE)


@dataclass(frozen=True)
class Sources:
    modules: frozenset[str]
    code: str
    """A digest of the script and of heldout's modules that it imports."""
    libraries: frozenset[str]
    outside: frozenset[str]


@cache
def sources_of(script: Path, skipped: Collection[str] = ()) -> Sources:
    """Follow imports, but not into the `skipped` packages."""
    texts, outside = {"": _text(script)}, set()
    queue = _IMPORT.findall(texts[""])
    for module in queue:
        if module in texts or module.startswith(("heldout.workflow", *skipped)):
            continue
        package, *inner = module.split(".")
        if package != "heldout":
            outside.add(module)
            continue
        path = _PACKAGE.joinpath(*inner)
        texts[module] = _text(path / "__init__.py" if path.is_dir() else path.with_suffix(".py"))
        queue += [*_IMPORT.findall(texts[module]), module.rpartition(".")[0]]
        if path.is_dir():
            texts[module] += _templates(path)

    code = hashlib.sha256("\0".join(texts[name] for name in sorted(texts)).encode()).hexdigest()
    return Sources(
        frozenset(texts) - {""},
        code,
        frozenset(m.partition(".")[0] for m in outside).intersection(LIBRARIES),
        frozenset(outside),
    )


@cache
def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8")


@cache
def _templates(package: Path) -> str:
    """Return the files that a package fills in, which count as its code."""
    files = sorted(path for path in package.iterdir() if path.suffix in (".html", ".css", ".js"))
    return "".join(f"\0{_text(path)}" for path in files)

"""Users' own Python files: running them, and recording the very bytes that ran.

A file can be edited while a job trains, so it is hashed as it is loaded, never afterwards.
"""

import ast
import hashlib
import importlib
import json
import os
import random
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from heldout.errors import USER_MODULE, HeldoutError
from heldout.phrases import quoted, suggestion
from heldout.storage.files import UNSETTLED, digest, require_file, sha256
from heldout.storage.records import versions

_in_use: set[str] = set()
_INSTALLED = [Path(sysconfig.get_path("stdlib")), Path(__file__).parents[1]]
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


class _Load(NamedTuple):
    module: str
    file: str
    sha256: str
    imports: list[str]


@cache
def start_recording() -> None:
    """From now on, note each module that is loaded from outside the installed packages."""
    _log()
    get_code, exec_module = SourceFileLoader.get_code, ExtensionFileLoader.exec_module

    def from_source(loader: SourceFileLoader, name: str) -> CodeType | None:
        # Never from a cached .pyc, which goes by date and size, and so could hide an edit.
        file = Path(loader.path)
        return get_code(loader, name) if _is_installed(file) else compiled(name, file)

    def from_binary(loader: ExtensionFileLoader, module: ModuleType) -> None:
        if not _is_installed(file := Path(loader.path)):
            _note(loader.name, file, file.read_bytes(), [])
        exec_module(loader, module)

    SourceFileLoader.get_code = from_source  # type: ignore[method-assign, assignment]
    ExtensionFileLoader.exec_module = from_binary  # type: ignore[method-assign, assignment]


def compiled(module: str, file: Path) -> CodeType:
    source = file.read_bytes()
    tree = ast.parse(source, file)
    _note(module, file, source, sorted(set(_packages_in(tree))))
    return compile(tree, file, "exec", dont_inherit=True)


def loaded_files() -> dict[str, str]:
    """Return the SHA-256 of the user's files, by paths that start at the study where possible."""
    found: dict[str, str] = {}
    for load in _loads():
        path, here = Path(load.file), Path.cwd()
        name = str(path.relative_to(here) if path.is_relative_to(here) else path)
        found[name] = load.sha256 if found.get(name, load.sha256) == load.sha256 else UNSETTLED
    return dict(sorted(found.items()))


def local_packages() -> set[str]:
    """Return the names under which the user's own modules were imported."""
    return {load.module.partition(".")[0] for load in _loads()}


def note_libraries(names: Iterable[str]) -> None:
    """Count libraries that the user's code reached through others."""
    _in_use.update(names)


def loaded_libraries() -> set[str]:
    """Return the installed libraries that the user's code imported.

    Those that they import in turn are left out, or any upgrade at all would retrain.
    """
    named = {*_in_use, *(name for load in _loads() for name in load.imports)}
    return (named & sys.modules.keys()) - {"heldout", *sys.stdlib_module_names, *local_packages()}


def code_in_use() -> dict[str, dict[str, str]]:
    """Return what to store with unfinished work, for `is_code_unchanged`."""
    return {"modules": loaded_files(), "libraries": versions(loaded_libraries())}


def is_code_unchanged(stored: Mapping[str, Any]) -> bool:
    """Compare the user's code. What is not imported yet will be, as it is on disk."""
    files = {name: sha256(Path(name)) for name in stored["modules"] if Path(name).exists()}
    files |= {name: used for name, used in loaded_files().items() if name in files}
    return bool(files == stored["modules"] and versions(stored["libraries"]) == stored["libraries"])


@cache
def _log() -> int:
    """A file, so that what a loader's forked workers import is on record too."""
    with tempfile.TemporaryFile("a+b") as file:
        return os.dup(file.fileno())


def _note(module: str, file: Path, content: bytes, imports: list[str]) -> None:
    if not _is_generated(module, file):
        load = _Load(module, str(file.absolute()), hashlib.sha256(content).hexdigest(), imports)
        os.write(_log(), json.dumps(load).encode() + b"\n")


def _loads() -> list[_Load]:
    *lines, _ = os.pread(_log(), os.fstat(_log()).st_size, 0).split(b"\n")
    return [_Load(*json.loads(line)) for line in lines]


def _packages_in(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _is_generated(module: str, path: Path) -> bool:
    """Say whether a library wrote it. Compiled kernels are loaded from a cache, not imported."""
    package, dot, _ = module.partition(".")
    if not dot:
        is_imported = module in sys.modules or path.absolute().is_relative_to(Path.cwd())
        return module.startswith("_remote_module") or not is_imported
    file = getattr(sys.modules.get(package), "__dict__", {}).get("__file__")
    return package not in sys.modules or (file is not None and _is_installed(Path(file)))


def _is_installed(file: Path) -> bool:
    return not _PACKAGE_FOLDERS.isdisjoint(file.parts) or any(map(file.is_relative_to, _INSTALLED))


def function_at(path: str) -> Any:
    """Return what "file.py:name" names."""
    file, _, name = path.rpartition(":")
    found = {key: value for key, value in _defined_in(file).items() if callable(value)}
    if name not in found:
        raise HeldoutError(f"{file} defines no function {quoted(name)}. {suggestion(name, found)}")
    return found[name]


def class_at(path: str) -> Any:
    """Return what "package.module.Class" names. The package may be the user's own."""
    module, _, name = path.rpartition(".")
    start_recording()
    try:
        return getattr(importlib.import_module(module), name)
    except (ModuleNotFoundError, AttributeError) as error:
        raise HeldoutError(
            f"The estimator {path} can't be imported: {error}. Check the name, or install "
            f"{path.partition('.')[0]}."
        ) from None


def hook_beside(path: str, name: str) -> Any:
    """Return an optional function from the file of "file.py:function", or None."""
    return _defined_in(file_of(path)).get(name)


def seed_everything(seed: int) -> None:
    """Seed the global generators that users' code may draw from."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@cache  # As with any import, an edit in mid-run changes nothing that is running.
def _module(path: Path) -> ModuleType:
    start_recording()
    sys.path[:0] = str(path.parent), str(Path.cwd())
    module = ModuleType(USER_MODULE + digest(path.name)[:8])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compiled(module.__name__, path), vars(module))
    return module


def _defined_in(file: str) -> dict[str, Any]:
    require_file(Path(file))
    return vars(_module(Path(file).absolute()))


def file_of(function: str) -> str:
    """Return the file of "file.py:function"."""
    return function.rpartition(":")[0]

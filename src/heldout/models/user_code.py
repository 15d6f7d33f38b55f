"""Users' own Python files."""

import importlib
import random
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

import heldout
from heldout.config.models import file_of
from heldout.errors import USER_MODULE, HeldoutError
from heldout.files import digest, require_file
from heldout.phrases import quoted, suggestion

_INSTALLED = [Path(sysconfig.get_path("stdlib")), Path(heldout.__file__).parent]
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}

_loaded_before: set[str] = set()
"""The modules that were there before any code of the user's ran."""


def function_at(path: str) -> Any:
    """Return what "file.py:name" names."""
    file, _, name = path.rpartition(":")
    found = {key: value for key, value in vars(_module(Path(file))).items() if callable(value)}
    if name not in found:
        raise HeldoutError(f"{file} defines no function {quoted(name)}. {suggestion(name, found)}")
    return found[name]


def class_at(path: str) -> Any:
    """Return what "package.module.Class" names. The package may be the user's own."""
    module, _, name = path.rpartition(".")
    _start_tracking()
    try:
        return getattr(importlib.import_module(module), name)
    except (ModuleNotFoundError, AttributeError) as error:
        raise HeldoutError(
            f"The estimator {path} can't be imported: {error}. Check the name, or install "
            f"{path.partition('.')[0]}."
        ) from None


def hook_beside(path: str, name: str) -> Any:
    """Return an optional function from the file of "file.py:function", or None."""
    return getattr(_module(Path(file_of(path))), name, None)


def seed_everything(seed: int) -> None:
    """Seed the global generators that users' code may draw from."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


def local_modules() -> list[Path]:
    """Return the imported files that are the user's own, relative to the study where possible."""
    here = Path.cwd()
    return sorted({p.relative_to(here) if p.is_relative_to(here) else p for p in _local().values()})


def local_packages() -> set[str]:
    """Return the names under which the user's own modules were imported."""
    return {name.partition(".")[0] for name in _local()}


def _start_tracking() -> None:
    # A cached .pyc goes by date and size, so it could hide an edit. None is written.
    sys.dont_write_bytecode = True
    if not _loaded_before:
        _loaded_before.update(sys.modules)


def _local() -> dict[str, Path]:
    """Find what was imported since, wherever it lies, but for installed packages."""
    found = {}
    for name in sys.modules.keys() - _loaded_before if _loaded_before else ():
        package, file = _file_of(name.partition(".")[0]), _file_of(name)
        if file is None or _is_generated(name):
            continue
        if not any(map(_is_installed, filter(None, [package, file]))) and file.is_file():
            found[name] = file.absolute()
    return found


def _is_generated(name: str) -> bool:
    """Say whether torch wrote it to a temporary folder. A compiled kernel's has no parent."""
    return name.startswith("_remote_module") or name.partition(".")[0] not in sys.modules


def _file_of(name: str) -> Path | None:
    # Not getattr, which makes lazy modules import.
    file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) else None


@cache
def _is_installed(file: Path) -> bool:
    return not _PACKAGE_FOLDERS.isdisjoint(file.parts) or any(map(file.is_relative_to, _INSTALLED))


def _module(path: Path) -> ModuleType:
    require_file(path)
    return _executed(path.absolute(), path.read_bytes())


@cache
def _executed(path: Path, source: bytes) -> ModuleType:
    _start_tracking()
    sys.path[:0] = str(path.parent), str(Path.cwd())
    module = ModuleType(USER_MODULE + digest(path.name)[:8])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec"), vars(module))
    return module

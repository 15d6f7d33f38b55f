"""Users' own Python files."""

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

_folders: set[Path] = set()


def function_at(path: str) -> Any:
    """Return what "file.py:name" names."""
    file, _, name = path.rpartition(":")
    found = {key: value for key, value in vars(_module(Path(file))).items() if callable(value)}
    if name not in found:
        raise HeldoutError(f"{file} defines no function {quoted(name)}. {suggestion(name, found)}")
    return found[name]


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


def _local() -> dict[str, Path]:
    installed = [*map(Path, sysconfig.get_paths().values()), Path(heldout.__file__).parent]
    found = {}
    for name, module in list(sys.modules.items()) if _folders else []:
        file = getattr(module, "__dict__", {}).get("__file__")
        if not isinstance(file, str) or "site-packages" in file or name.endswith("main__"):
            continue
        path = Path(file)
        if any(map(path.is_relative_to, _folders)) and not any(map(path.is_relative_to, installed)):
            found[name] = path
    return found


def _module(path: Path) -> ModuleType:
    require_file(path)
    return _executed(path.absolute(), path.read_bytes())


@cache
def _executed(path: Path, source: bytes) -> ModuleType:
    # A cached .pyc goes by date and size, so it could hide an edit. None is read or written.
    sys.dont_write_bytecode = True
    for folder in (Path.cwd(), path.parent):
        _folders.add(folder)
        sys.path.insert(0, str(folder))
    module = ModuleType(USER_MODULE + digest(path.name)[:8])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    exec(compile(source, path, "exec"), vars(module))
    return module

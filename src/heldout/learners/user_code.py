"""Users' own Python files."""

import importlib
import random
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from heldout.errors import USER_MODULE, HeldoutError
from heldout.learners.imports import compiled, start_recording
from heldout.learners.learner import file_of
from heldout.phrases import quoted, suggestion
from heldout.storage.files import digest, require_file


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

"""Running a model in the user's own process, which a job never has to share."""

import importlib
import random
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import chdir, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from types import ModuleType

import numpy as np

from heldout import user_code
from heldout.errors import USER_MODULE
from heldout.user_code import start_recording

_ONE_AT_A_TIME = threading.RLock()  # All that is swapped here belongs to the whole process.


class Workspace:
    """One model's own modules and working directory. Two models may each have a layers.py."""

    def __init__(self, folder: Path, own_files: Iterable[str]) -> None:
        self._folder, self._files = folder, [Path(name) for name in own_files]
        self._names = _importable(folder, self._files) if self._files else set()
        self._modules: dict[str, ModuleType] = {}
        self._path = [str(folder), *sys.path]
        self._run_once = cache(user_code._module.__wrapped__)
        importlib.invalidate_caches()

    @contextmanager
    def entered(self) -> Iterator[None]:
        with _ONE_AT_A_TIME, _keeping_settings(), self._own() if self._files else nullcontext():
            yield

    def imported_files(self) -> list[Path]:
        files = (vars(module).get("__file__") for module in self._modules.values())
        return [Path(file) for file in files if file]

    @contextmanager
    def _own(self) -> Iterator[None]:
        start_recording()  # From then on, no module of the user's comes from a stale .pyc.
        others = self._swap(self._modules)
        path, run_once = sys.path, user_code._module
        sys.path, user_code._module = self._path, self._run_once
        try:
            with chdir(self._folder):
                yield
        finally:
            self._path, sys.path, user_code._module = sys.path, path, run_once
            self._modules = self._swap(others)

    def _swap(self, modules: dict[str, ModuleType]) -> dict[str, ModuleType]:
        """Put modules in place of those that have this model's names, and return those."""
        taken = {
            name: sys.modules.pop(name)
            for name in list(sys.modules)
            if name.partition(".")[0] in self._names or name.startswith(USER_MODULE)
        }
        sys.modules.update(modules)
        for entry in [entry for entry in sys.path_importer_cache if not entry.startswith("/")]:
            del sys.path_importer_cache[entry]  # It stands for a place in another folder.
        return taken


def _importable(root: Path, files: list[Path]) -> set[str]:
    """Return the top-level names under which code in these folders can be imported."""
    code = [file for file in files if file.suffix == ".py"]
    parents = {root / parent for file in code for parent in file.parents}
    folders = {root, *(each for each in parents if not (each / "__init__.py").exists())}
    names = {path.stem for folder in folders for path in folder.glob("*.py")}
    names |= {path.parent.name for folder in folders for path in folder.glob("*/__init__.py")}
    # A folder without __init__.py is a package too, unless an installed one has its name.
    bare = {folder.name for folder in folders - {root}}
    names |= {name for name in bare if not getattr(sys.modules.get(name), "__file__", None)}
    return names - {"heldout", "__main__", *sys.stdlib_module_names}


@contextmanager
def _keeping_settings() -> Iterator[None]:
    """Building a network seeds the global generators, which tools such as SHAP draw from."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    torch = sys.modules.get("torch")
    state, threads = (torch.get_rng_state(), torch.get_num_threads()) if torch else (None, 0)
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002
        if torch:
            torch.set_rng_state(state)
            torch.set_num_threads(threads)
        if torch := sys.modules.get("torch"):
            torch.set_flush_denormal(False)

"""From a data set to a model score that will hold up.

`create` starts a study, `open` returns one that exists, and `load_model` loads an export. Each is
imported on first use, so that a command or a job loads only what it needs.
docs/python.md lists the names that are public.
"""

TYPE_CHECKING = False  # Even `typing` takes time to import.
if TYPE_CHECKING:
    from heldout.api.creating import create
    from heldout.api.estimators import load_model
    from heldout.api.study import open

__all__ = ["create", "load_model", "open"]
_MODULES = {"create": "creating", "load_model": "estimators", "open": "study"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'heldout' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"heldout.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

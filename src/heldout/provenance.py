"""What a result file records so that its numbers lead back to their data."""

import platform
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from typing import Any, TypedDict


class Provenance(TypedDict):
    settings: Mapping[str, Any]
    inputs: Mapping[str, str]
    """Each file's SHA-256."""
    versions: Mapping[str, str]


LIBRARIES = (
    "numpy",
    "pandas",
    "pyarrow",
    "python_calamine",
    "rdkit",
    "rtdl_num_embeddings",
    "scipy",
    "sklearn",
    "skops",
    "tabm",
    "torch",
)
"""The libraries whose version can change a result, by the name that imports them."""


def trace(
    settings: Mapping[str, Any], inputs: Mapping[str, str], libraries: Iterable[str] = ()
) -> Provenance:
    """Return the settings, the inputs with their SHA-256, and the versions that are running."""
    running = {"python": platform.python_version(), **versions(["heldout", *LIBRARIES, *libraries])}
    return {"settings": settings, "inputs": inputs, "versions": running}


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """Leave out what isn't installed: an environment may lack what its jobs don't use."""
    return {name: found[1] for name in libraries if (found := _installed(name))}


def requirements(libraries: Iterable[str]) -> list[str]:
    """Return what pip takes to install the running versions."""
    return sorted("==".join(found) for name in libraries if (found := _installed(name)))


@cache
def _installed(library: str) -> tuple[str, str] | None:
    name = "scikit-learn" if library == "sklearn" else library
    try:
        return name, version(name)
    except PackageNotFoundError:
        # The search is slow, so it is kept for names such as xgboost, from xgboost-cpu.
        others = [] if library in LIBRARIES else packages_distributions().get(library, [])
        return (others[0], version(others[0])) if others else None

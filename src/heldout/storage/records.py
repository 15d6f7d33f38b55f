"""The bases of typed records, and the provenance that leads a result back to its data."""

import platform
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import distributions, packages_distributions
from pathlib import Path
from typing import Any, Self, TypedDict

from pydantic import BaseModel, ConfigDict

from heldout.storage.files import read_json, write_json

LIBRARIES = (
    "imagehash",
    "numpy",
    "pandas",
    "pyarrow",
    "pyreadstat",
    "python_calamine",
    "rdkit",
    "rtdl_num_embeddings",
    "scipy",
    "sklearn",
    "skops",
    "tabm",
    "torch",
    "transformers",
)
"""The libraries whose version can change a result, by the name that imports them."""


class Provenance(TypedDict):
    settings: Mapping[str, Any]
    inputs: Mapping[str, str]
    """Each file's SHA-256."""
    versions: Mapping[str, str]


class Record(BaseModel):
    """A frozen set of plain values."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Stored(Record):
    """A record that is a JSON file of its own."""

    def save(self, path: Path, provenance: Provenance) -> None:
        write_json(path, {**self.model_dump(mode="json"), "provenance": provenance})

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.model_validate(read_json(path))


def trace(
    settings: Mapping[str, Any], inputs: Mapping[str, str], libraries: Iterable[str] = ()
) -> Provenance:
    """Return the settings, the inputs with their SHA-256, and the versions that are running."""
    running = {"python": platform.python_version(), **versions(["heldout", *LIBRARIES, *libraries])}
    return {"settings": settings, "inputs": inputs, "versions": running}


def versions(libraries: Iterable[str], folder: str | None = None) -> dict[str, str]:
    """Return the versions in this environment, or in another one's site-packages `folder`.

    What isn't installed is left out: an environment may lack what its jobs don't use.
    """
    return {name: found[1] for name in sorted(libraries) if (found := _installed(name, folder))}


def requirements(libraries: Iterable[str]) -> list[str]:
    """Return what pip takes to install the running versions."""
    return sorted("==".join(found) for name in libraries if (found := _installed(name, None)))


@cache
def _installed(library: str, folder: str | None) -> tuple[str, str] | None:
    path = [folder] if folder else sys.path
    for name in _distribution_names(library):
        for found in distributions(name=name, path=path):
            return name, found.version
    return None


def _distribution_names(library: str) -> Iterator[str]:
    yield {"sklearn": "scikit-learn", "PIL": "pillow"}.get(library, library)
    # The search is slow, so it is kept for names such as xgboost, from xgboost-cpu.
    if library not in LIBRARIES:
        yield from _providers().get(library, [])


_providers = cache(packages_distributions)

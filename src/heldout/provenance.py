"""What a result file records so that its numbers lead back to their data."""

import platform
from collections.abc import Iterable, Mapping
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

Provenance = Mapping[str, Any]

LIBRARIES = ("numpy", "pandas", "pyarrow", "python_calamine", "scipy", "torch")
"""The libraries whose version can change a result."""


def trace(settings: Mapping[str, Any], inputs: Mapping[str, str]) -> Provenance:
    """Return the settings, the inputs with their SHA-256, and the versions that are running."""
    running = {"python": platform.python_version(), **versions(["heldout", *LIBRARIES])}
    return {"settings": settings, "inputs": inputs, "versions": running}


def versions(libraries: Iterable[str]) -> dict[str, str]:
    found = {}
    for library in libraries:
        with suppress(PackageNotFoundError):  # An environment may lack what its jobs don't use.
            found[library] = version(library)
    return found

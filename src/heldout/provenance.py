"""What a result file records so that its numbers lead back to their data."""

import platform
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from heldout.files import sha256

Provenance = Mapping[str, Any]


def trace(
    settings: Mapping[str, Any], inputs: Iterable[Path], libraries: Iterable[str]
) -> Provenance:
    """Return the settings, the SHA-256 of each input, and the versions that are running."""
    versions = {library: version(library) for library in ["heldout", *sorted(libraries)]}
    return {
        "settings": settings,
        "inputs": {str(path): sha256(path) for path in inputs},
        "versions": {"python": platform.python_version(), **versions},
    }

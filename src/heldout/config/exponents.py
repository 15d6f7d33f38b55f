"""Numbers such as 1e-3 among a model's `params`, which no type says how to read.

Snakemake reads YAML 1.1, where a bare 1e-3 is text like a quoted one. The files are therefore
read again, to tell the two apart.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

_EXPONENT = re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+\Z")

Place = tuple[str, ...]


class _Loader(yaml.SafeLoader):
    """Reads a bare 1e-3 as a number, as YAML 1.2 does."""


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+0123456789"))


def with_numbers(given: Mapping[str, Any], files: Iterable[Path]) -> dict[str, Any]:
    """Make numbers of such text, unless the last file that has it there has it in quotes."""
    # By the ends of the places, because a module's config may lie anywhere in its host's file.
    written = {
        place[start:]: value
        for file in files
        for place, value in _leaves(_read(file), ())
        for start, key in enumerate(place)
        if key == "models"
    }

    def converted(value: Any, place: Place) -> Any:
        if isinstance(value, dict):
            return {key: converted(item, (*place, str(key))) for key, item in value.items()}
        if isinstance(value, list):
            return [converted(item, (*place, str(at))) for at, item in enumerate(value)]
        if not (isinstance(value, str) and _EXPONENT.match(value)):
            return value
        match place:
            case ("models", _, "grid", key, *_) if key.partition(".")[0] != "params":
                return float(value)  # A key of heldout's own, such as train.lr.
            case ("models", _, "params" | "grid", *_) if written.get(place) != value:
                return float(value)
        return value

    return {key: converted(value, (key,)) for key, value in given.items()}


def _read(file: Path) -> Any:
    with suppress(ValueError):
        return json.loads(file.read_bytes())
    with suppress(yaml.YAMLError):
        return yaml.load(file.read_bytes(), _Loader)
    return None


def _leaves(value: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(item, (*place, str(key)))
    else:
        yield place, value

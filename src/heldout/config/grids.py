"""A model's `grid`, expanded into candidates."""

import json
import math
import re
from dataclasses import dataclass
from itertools import product
from typing import Any

from pydantic import ValidationError

from heldout.config.models import Model, Trainable
from heldout.storage.files import digest

MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Candidate:
    values: dict[str, Any]
    model: Model


def candidates_of(model: Model) -> dict[str, Candidate]:
    """Return the candidates by name. A name depends on its values alone, so adding one keeps it."""
    if not isinstance(model, Trainable) or not model.grid:
        return {}
    if (size := math.prod(map(len, model.grid.values()))) > MAX_CANDIDATES:
        raise ValueError(f"it has {size:,} candidates, and the limit is {MAX_CANDIDATES:,}")
    keys, found = sorted(model.grid), {}
    for combination in product(*(model.grid[key] for key in keys)):
        values = dict(zip(keys, combination, strict=True))
        if (name := _name(values)) in found:
            raise ValueError(f"{values} comes twice. Give each value once")
        found[name] = Candidate(values, _with_values(model, values))
    return dict(sorted(found.items()))


def _name(values: dict[str, Any]) -> str:
    """Return a folder's name, with a digest where it can't spell the values."""
    text = ",".join(f"{key}={json.dumps(value)}" for key, value in values.items())
    plain = re.sub(r"[^a-z0-9=,._-]+", "", text.lower())[:80]
    return plain if plain == text else f"{plain}-{digest(values)[:8]}"


def _with_values(model: Model, values: dict[str, Any]) -> Model:
    keys = model.model_dump(exclude_unset=True, exclude={"grid"})
    for key, value in values.items():
        *outer, last = key.split(".")
        section = keys
        for name in outer:
            section = section.setdefault(name, {})
            if not isinstance(section, dict):
                raise ValueError(f"{key} can't be varied, because {name} has no keys")
        if key.partition(".")[0] in ("kind", "grid"):
            raise ValueError(f"{key} can't be varied. Add another model")
        section[last] = value
    try:
        return type(model).model_validate(keys)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise ValueError(f"in the candidate {values}: {problem}") from None

"""A model's `grid` or `search`, expanded into candidates."""

import json
import math
import re
from dataclasses import dataclass
from itertools import product
from typing import Any

from pydantic import ValidationError

from heldout.config.models import Model, Trainable
from heldout.config.search import MAX_CANDIDATES, Distribution, Search, draws
from heldout.storage.files import digest

DEFAULT = "default"
"""What a table of trials shows for a setting of trial 0."""


@dataclass(frozen=True)
class Candidate:
    values: dict[str, Any]
    model: Model


def candidates_of(model: Model) -> dict[str, Candidate]:
    """Return the candidates by name. A name depends on its values alone, so adding one keeps it."""
    if not isinstance(model, Trainable) or not (model.grid or model.search):
        return {}
    if model.search:
        return _trials(model, model.search)
    if (size := math.prod(map(len, model.grid.values()))) > MAX_CANDIDATES:
        raise ValueError(f"it has {size:,} candidates, and the limit is {MAX_CANDIDATES:,}")
    keys, found = sorted(model.grid), {}
    for combination in product(*(model.grid[key] for key in keys)):
        values = dict(zip(keys, combination, strict=True))
        if (name := _name(values)) in found:
            raise ValueError(f"{values} comes twice. Give each value once")
        found[name] = Candidate(values, _with_values(model, values))
    return dict(sorted(found.items()))


def space_of(model: Trainable, search: Search) -> dict[str, Distribution]:
    """Return the given space, or else the kind's own without the keys that the model sets."""
    own = model.model_dump(exclude_unset=True)
    return search.space or {
        key: Distribution(**its) for key, its in model.space.items() if not _is_given(key, own)
    }


def _trials(model: Trainable, search: Search) -> dict[str, Candidate]:
    if model.grid:
        raise ValueError("grid and search don't combine. Put the grid's values under `choice`")
    if not (space := space_of(model, search)):
        raise ValueError(f"kind {model.kind} has nothing to draw by itself. Give a `space`")
    for key, distribution in space.items():
        for value in distribution.ends:  # Checked even where no trial comes near it.
            _with_values(model, {key: value})
    found = [Candidate(dict.fromkeys(sorted(space), DEFAULT), _with_values(model, {}))]
    found += [Candidate(its, _with_values(model, its)) for its in draws(space, search.trials - 1)]
    return {f"trial-{number}": candidate for number, candidate in enumerate(found)}


def _is_given(key: str, keys: dict[str, Any]) -> bool:
    first, _, rest = key.partition(".")
    return first in keys and (not rest or _is_given(rest, keys[first]))


def _name(values: dict[str, Any]) -> str:
    """Return a folder's name, with a digest where it can't spell the values."""
    text = ",".join(f"{key}={json.dumps(value)}" for key, value in values.items())
    plain = re.sub(r"[^a-z0-9=,._-]+", "", text.lower())[:80]
    return plain if plain == text else f"{plain}-{digest(values)[:8]}"


def _with_values(model: Model, values: dict[str, Any]) -> Model:
    keys = model.model_dump(exclude_unset=True, exclude={"grid", "search"})
    for key, value in values.items():
        *outer, last = key.split(".")
        section = keys
        for name in outer:
            section = section.setdefault(name, {})
            if not isinstance(section, dict):
                raise ValueError(f"{key} can't be varied, because {name} has no keys")
        if key.partition(".")[0] in ("kind", "grid", "search", "ensemble"):
            raise ValueError(f"{key} can't be varied. Add another model")
        section[last] = value
    try:
        return type(model).model_validate(keys)
    except ValidationError as error:
        problem = error.errors()[0]["msg"].removeprefix("Value error, ")
        if error.errors()[0]["type"] == "int_from_float":
            problem += ". In a search's space, use `integer` or `log_integer`"
        raise ValueError(f"in the candidate {values}: {problem}") from None

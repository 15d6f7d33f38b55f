"""`--read KEY=VALUE`: the config's keys for reading a file, on the command line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import yaml
from pydantic import ValidationError

from heldout.config.data import Dialect
from heldout.errors import HeldoutError


def dialect_from(pairs: Sequence[str], defaults: Mapping[str, Any] | None = None) -> Dialect:
    keys = dict(defaults or {})
    try:
        for key, _, value in (pair.partition("=") for pair in pairs):
            is_list = value.startswith(("[", "{"))
            keys[key.removeprefix("data.")] = (
                yaml.load(value, yaml.BaseLoader) if is_list else value
            )
        return Dialect(**keys)
    except ValidationError as error:
        raise HeldoutError(f"--read: {error.errors()[0]['msg']}") from None
    except yaml.YAMLError:
        raise HeldoutError(
            "--read: write a list as [a, b, c], and a column's as {name: [a, b]}."
        ) from None


@contextmanager
def pointing_to_the_flag() -> Iterator[None]:
    try:
        yield
    except HeldoutError as error:
        if not any(f"data.{key}" in str(error) for key in Dialect.model_fields):
            raise
        raise HeldoutError(f"{error}\nHere, give such a key as --read KEY=VALUE.") from None

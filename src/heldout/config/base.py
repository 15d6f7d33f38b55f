"""What every section of the config shares."""

import os
from datetime import date
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    model_validator,
)

from heldout.phrases import quoted, suggestion

PARTITIONS = ("train", "validation", "test", "unused")
TRAIN, VALIDATION, TEST, UNUSED = range(4)

SPELLINGS = {
    "train": "train",
    "training": "train",
    "validation": "validation",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "test": "test",
    "testing": "test",
    "unused": "unused",
}
T = TypeVar("T")


def _as_text(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(
            "YAML reads yes, no, on, off, true and false as booleans. Put it in quotes"
        )
    return str(value) if isinstance(value, int | float | date) else value


def _as_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("found yes or no where a number belongs")
    return value


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | date) else value


def _as_null(value: Any) -> Any:
    # With --config, Snakemake hands over nested values as strings.
    return None if value in ("null", "~") else value


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, BeforeValidator(_as_text)]
Number = Annotated[float, BeforeValidator(_as_number)]
Whole = Annotated[int, BeforeValidator(_as_number)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_as_number)]
Seed = Annotated[int, Field(ge=0, lt=2**32), BeforeValidator(_as_number)]
Share = Annotated[float, Field(gt=0, lt=1)]
# Names of models and external sets become folders.
Name = Annotated[
    str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"), BeforeValidator(_as_text)
]
Keyword = Annotated[T, BeforeValidator(_lower)]
Many = Annotated[list[T], BeforeValidator(_as_list)]
Nullable = Annotated[T | None, BeforeValidator(_as_null)]


def one_of(forms: str, given: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """Give one message where pydantic would give one for each form."""
    try:
        return validate(given)
    except ValidationError:
        raise ValueError(f"found {given!r}. Give {forms}") from None


DESCRIBING = "HELDOUT_DESCRIBE_CONFIG"


class Section(BaseModel):
    """A frozen group of keys that rejects any other key."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        # Only the reference needs them, and reading them costs each process a third of a second.
        use_attribute_docstrings=DESCRIBING in os.environ,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if given is None:
            return {}
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    hint = suggestion(str(key), cls.model_fields)
                    raise ValueError(f"unknown key {quoted(key)}. {hint}")
        return given

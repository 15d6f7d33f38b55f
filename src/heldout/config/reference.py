"""The config's JSON schema and reference page, both generated from the typed model."""

import json
import os
import sys
from collections.abc import Collection, Iterator
from functools import reduce
from inspect import get_annotations
from operator import or_
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import Field, create_model
from pydantic.fields import FieldInfo

from heldout.config.base import DESCRIBING, Name, Section
from heldout.config.kinds import KINDS, class_of
from heldout.config.models import Resources, Trainable
from heldout.config.study import Config

_INTRO = """\
<!-- `make docs` writes this page from src/heldout/config. -->
# Config

`data.path`, `data.target` and `data.task` are enough to run. The config is checked before any job
starts, and an unknown key is an error. Paths are relative to the working directory.
"""
_SHARED = "Every kind takes these keys, but `column` and `predictions` take only `ensemble`."


def generated() -> dict[Path, str]:
    """Return each file's text, by its path in the repository."""
    return {
        Path("workflow/schemas/config.schema.json"): json.dumps(schema(), indent=1) + "\n",
        Path("docs/config.md"): "\n".join([_INTRO, *_page()]),
    }


def schema() -> dict[str, Any]:
    kinds: Any = Annotated[reduce(or_, map(class_of, KINDS)), Field(discriminator="kind")]
    models = dict[Name, kinds], Config.model_fields["models"]
    whole = create_model("Config", __base__=Config, __doc__=Config.__doc__, models=models)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **whole.model_json_schema()}


def _page() -> Iterator[str]:
    for name, field in Config.model_fields.items():
        yield f"## `{name}`\n\n{field.description}\n"
        if isinstance(field.annotation, type) and issubclass(field.annotation, Section):
            yield _table(field.annotation)
        else:
            yield f"Default: {_default(field)}.\n"
        if name == "models":
            yield f"### Keys that models share\n\n{_SHARED}\n\n{_table(Trainable)}"
            for kind, section in zip(KINDS, map(class_of, KINDS), strict=True):
                table = _table(section, without=_rows(Trainable))
                yield f"### `kind: {kind}`\n\n{section.__doc__}\n\n{table}"
            yield f"### A model's `resources`\n\n{_table(Resources)}"


def _table(section: type[Section], without: Collection[str] = ()) -> str:
    rows = [row for row in _rows(section) if row not in without]
    return "\n".join(["| Key | Default | Meaning |", "|---|---|---|", *rows, ""])


def _rows(section: type[Section]) -> list[str]:
    # Its own keys come first. A kind's may lie in its settings, the class that it extends.
    own = next(filter(None, map(get_annotations, section.__mro__)))
    fields = sorted(section.model_fields.items(), key=lambda item: item[0] not in own)
    return [
        f"| `{name}` | {_default(field)} | {_meaning(field)} |"
        for name, field in fields
        if name != "kind"
    ]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default in (None, [], {}) or isinstance(field.default, Section):
        return ""
    text = json.dumps(field.default)
    return "`" + text.replace('"', "") + "`"


def _meaning(field: FieldInfo) -> str:
    text = " ".join(str(field.description).split())
    if get_origin(field.annotation) is Literal:
        text += " One of " + ", ".join(f"`{word}`" for word in get_args(field.annotation)) + "."
    return text


if __name__ == "__main__":
    if DESCRIBING not in os.environ:
        sys.exit("Run `make docs`, which has the keys' descriptions read.")
    for path, text in generated().items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

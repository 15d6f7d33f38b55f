"""From what Snakemake read to a checked `Config`.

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
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.phrases import quoted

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


def load_config(
    given: Mapping[str, Any], files: Iterable[Path] = (), *, is_module: bool = False
) -> Config:
    """Validate a config. `files`, its sources, are searched for what YAML would hide.

    A module's files belong to another workflow, so nothing in them is refused.
    """
    files = list(files)
    problems = [] if is_module else [problem for file in files for problem in _yaml_traps(file)]
    try:
        config = Config.model_validate(with_numbers(given, files))
    except ValidationError as error:
        problems += map(_explain, error.errors())
    if problems:
        raise HeldoutError("\n  ".join(["The config needs a change:", *dict.fromkeys(problems)]))
    return config


def read_config(file: Path) -> Config:
    """Validate a config file that Snakemake has not read."""
    if not file.is_file():
        raise HeldoutError(f"There is no file {file}, so the study has no config.")
    return load_config(read_keys(file), [file])


def read_keys(file: Path) -> dict[str, Any]:
    try:
        given = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise HeldoutError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(given, dict):
        raise HeldoutError(f"{file} holds no `key: value` lines.")
    return given


def _explain(error: ErrorDetails) -> str:
    parts = [str(part) for part in error["loc"]]
    if parts[:2] in (["data", "positive"], ["data", "path"], ["data", "target"]):
        del parts[2:]  # And the branch of a union.
    key = ".".join(part for part in parts if part != "[key]")

    match error["type"]:
        case "missing":
            text = "this key is required"
        case "value_error":
            text = str(error["ctx"]["error"])
        case "string_pattern_mismatch":
            text = "a name becomes a folder, so use up to 64 letters, digits, _, - and ."
        case "model_type" | "model_attributes_type" | "dict_type":
            text = f"found {quoted(error['input'])} where `key: value` lines belong"
        case _:
            found = "nothing" if error["input"] is None else quoted(error["input"])
            text = f"found {found}. {error['msg']}"
    text += "" if text.endswith((".", "?")) else "."
    return f"{key}: {text}" if key else text


def _yaml_traps(file: Path) -> Iterator[str]:
    with suppress(yaml.YAMLError):  # Snakemake also takes JSON, where tabs may indent.
        for node, problem in _traps_under(yaml.compose(file.read_bytes(), yaml.SafeLoader)):
            yield f"{file.name}, line {node.start_mark.line + 1}: {problem}"


def _traps_under(node: yaml.Node | None) -> Iterator[tuple[yaml.Node, str]]:
    if isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if str(key.value) in seen:
                yield key, f"{quoted(key.value)} is given twice. Merge the two."
            seen.add(str(key.value))
            yield from _traps_under(key)
            yield from _traps_under(value)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _traps_under(item)
    elif (
        node and node.tag.endswith(":int") and re.search(r"^[-+]?0.|:|_(?!\d{3}(_|$))", node.value)
    ):
        yield node, f"YAML reads {node.value} as another number. Put it in quotes."

"""Writing a config as text, so that its comments stay."""

import json
import re
from collections.abc import Mapping
from typing import Any

import yaml


def as_yaml(value: Any) -> str:
    """Write a value on one line, in quotes unless YAML is sure to read it as that text."""
    if isinstance(value, list):
        return f"[{', '.join(map(as_yaml, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{as_yaml(key)}: {as_yaml(its)}' for key, its in value.items())}}}"
    is_word = isinstance(value, str) and re.fullmatch(r"[A-Za-z_/][\w./-]*", value)
    if is_word and yaml.safe_load(value) == value:
        return str(value)
    text = json.dumps(value, ensure_ascii=False)
    # To YAML, 1e-05 is text, and 1.0e-05 is a number.
    return re.sub(r"^(-?\d+)e", r"\1.0e", text)


def with_changes(text: str, changes: Mapping[str, Any]) -> str:
    """Set keys in the sections of a config that has a line for each. None removes a key.

    `models` is replaced as a whole.
    """
    for section, change in changes.items():
        found = re.search(rf"^{section}:.*\n(?: .*\n)*", text, re.M)
        old = found[0] if found else ""
        if not isinstance(change, dict):
            new = f"{section}: {as_yaml(change)}\n"
        elif section != "models" and old.count("\n") > 1:
            new = _with_keys(old, change)
        else:
            kept = yaml.safe_load(old)[section] if old and section != "models" else {}
            new = _with_keys(f"{section}:\n", (kept if isinstance(kept, dict) else {}) | change)
        text = text.replace(old, new, 1) if old else f"{text}\n{new}"
    return text


def _with_keys(section: str, keys: Mapping[str, Any]) -> str:
    lines = section.removesuffix("\n").split("\n")
    for key, value in keys.items():
        start = f"  {as_yaml(key)}: "
        at = next((n for n, line in enumerate(lines) if line.startswith(start)), len(lines))
        lines[at : at + 1] = [] if value is None else [start + as_yaml(value)]
    return "\n".join([*lines, ""])

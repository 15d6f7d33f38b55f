"""The config that `heldout init` writes: its values first, and then their text with comments."""

import re
import sys
from collections.abc import Mapping
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader

from heldout.core.task import task_for
from heldout.init.presets import Preset
from heldout.init.proposals import Proposal
from heldout.storage.layout import HOME

Sections = Mapping[str, Any]


def proposed_config(proposal: Proposal, preset: Preset) -> Sections:
    task = task_for(proposal.data["task"])
    is_binary = task.has_threshold
    config = {
        "data": proposal.data_keys,
        "split": {"method": "random"} | proposal.split | preset.design,
        "models": preset.models,
        "train": preset.train,
        "seeds": [0],
        "select": {
            "weights": "stacked",
            "threshold": proposal.threshold if is_binary else None,
            "conformal": 0.9 if task.has_regions and not is_binary else None,
        },
        "evaluate": {
            "cluster": proposal.cluster,
            "importance": preset.importance or None,
            "slices": proposal.subgroups,
        },
    }
    if proposal.published:
        del config["seeds"]
        config["select"] = {"threshold": proposal.threshold if is_binary else None}
        if len(preset.models) > 1:
            config["evaluate"] = {
                "reference": next(iter(preset.models)),
                "slices": proposal.subgroups,
            }
    return {name: _without_none(section) for name, section in config.items()}


def with_changes(config: Sections, changes: Sections) -> Sections:
    """Set keys in the config's sections. None removes a key, and `models` is replaced whole."""
    changed = dict(config)
    for name, change in changes.items():
        kept = config.get(name) if name != "models" else None
        are_keys = isinstance(kept, dict) and isinstance(change, dict)
        changed[name] = _without_none({**config[name], **change} if are_keys else change)
    return changed


def _without_none(section: Any) -> Any:
    if not isinstance(section, dict):
        return section
    return {key: value for key, value in section.items() if value is not None}


def config_text(config: Sections, proposed: Sections, proposal: Proposal) -> str:
    """Only a key that has its proposed value gets the comment that explains it."""
    templates = Environment(
        loader=PackageLoader("heldout"), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["yaml"] = _as_yaml
    return templates.get_template("config.yaml.jinja").render(
        schema=(HOME / "workflow/schemas/config.schema.json").as_uri(),
        config=config,
        proposed=proposed,
        proposal=proposal,
        task=task_for(proposal.data["task"]),
    )


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        """Quote all but plain words, so that 1e3 and `no` stay text in any version of YAML."""
        is_word = re.fullmatch(r"[A-Za-z_/][\w./-]*", text) and yaml.safe_load(text) == text
        return self.represent_scalar("tag:yaml.org,2002:str", text, None if is_word else '"')


_Dumper.add_representer(str, _Dumper.represent_text)


def _as_yaml(value: Any) -> str:
    """Write a value on one line. It is dumped in a list, since a bare one would end a document."""
    style: dict[str, Any] = {"default_flow_style": True, "sort_keys": False, "allow_unicode": True}
    return str(yaml.dump([value], Dumper=_Dumper, width=sys.maxsize, **style)).strip()[1:-1]

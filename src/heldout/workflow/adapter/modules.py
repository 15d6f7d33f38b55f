"""What Snakemake's `module` does to a study's config and paths."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from snakemake.io import flag
from snakemake.path_modifier import PATH_MODIFIER_FLAG

from heldout.config.loading import load_config, read_config
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.storage.layout import Layout
from heldout.workflow.prefix import Prefix


def prefix_of(workflow: Any) -> Prefix:
    """Return the prefix of the module that is being read, after those of any around it."""
    moved = workflow.modifier.path_modifier.replace_prefix
    text = moved("x").removesuffix("x")
    if any(moved(name) != text + name for name in map(str, (Layout().study, Layout().log("x")))):
        raise HeldoutError("`replace_prefix` would take a study's folder apart. Use `prefix`.")
    if "{" in text or "}" in text:
        raise HeldoutError(f"The prefix {text} has a wildcard. Give each study its own module.")
    return Prefix(text)


def config_of(workflow: Any, given: Mapping[str, Any], prefix: Prefix) -> Config:
    """Return the checked config. A module with a prefix and no `config` has its folder's."""
    own = Layout(prefix.folder).config
    try:
        if prefix.text and not given:
            return read_config(own)
        files = [*map(Path, workflow.configfiles), *([own] if prefix.text and own.exists() else [])]
        return load_config(given, files, is_module=not workflow.modifier.is_main_snakefile())
    except HeldoutError as error:
        raise HeldoutError(f"{prefix.heading}{error}") from None


def as_inputs(files: Any, prefix: Prefix) -> Any:
    """Turn the names that an input function returns into paths.

    Snakemake would add the prefix itself, but not to a name that starts with `..`.
    """
    if not prefix.text:
        return files
    if isinstance(files, Mapping):
        return {role: as_inputs(its, prefix) for role, its in files.items()}
    if isinstance(files, list):
        return [as_inputs(file, prefix) for file in files]
    return flag(prefix.path_of(str(files)), PATH_MODIFIER_FLAG)

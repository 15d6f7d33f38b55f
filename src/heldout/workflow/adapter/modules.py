"""What Snakemake's `module` does to a study's config and paths."""

from collections.abc import Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from snakemake.common.configfile import load_configfile
from snakemake.exceptions import WorkflowError
from snakemake.io import flag
from snakemake.path_modifier import PATH_MODIFIER_FLAG

from heldout.config.file import load_config, read_config
from heldout.config.source import ConfigSource, changed_sections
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


class ConfigFiles:
    """The files that a run's config was read from, and whether they still say the same."""

    def __init__(self, workflow: Any, config: Config, prefix: Prefix) -> None:
        self._settings, self._config = workflow.config_settings, config
        self._root, given = prefix.folder.resolve(), list(self._settings.configfiles)
        named = [Path(file).absolute() for file in workflow.configfiles[len(given) :]]
        own = [path for path in [Layout(self._root).config] if prefix.text and path.is_file()]
        self.source = ConfigSource(files=[])
        """It has no files if they alone don't give the config, as when a Snakefile adds to it."""
        for files, overrides in ((own, {}), ([*named, *given], dict(self._settings.config))):
            source = ConfigSource(files=list(map(self._name, files)), overrides=overrides)
            with suppress(HeldoutError):
                if not self.source.files and source.config(self._root) == config:
                    self.source = source
        self._files, self._given = [*own, *named], given
        self._was = [deepcopy(self._settings.overwrite_config), *map(load_configfile, self._files)]

    def why_edited(self) -> str | None:
        """Comments don't count, nor do keys that decide no result."""
        with suppress(WorkflowError, HeldoutError):  # A file may be gone, or half written.
            now = [replace(self._settings).overwrite_config, *map(load_configfile, self._files)]
            if now == self._was:
                return None
            asked = self.source.config(self._root)
            if asked and not changed_sections(self._config, asked):
                return None
        names = self.source.files or map(self._name, [*self._files, *self._given])
        return f"{' or '.join(names)} changed"

    def _name(self, file: Path) -> str:
        path = file.parent.resolve() / file.name
        return str(path.relative_to(self._root) if path.is_relative_to(self._root) else path)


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

"""Where a study's config came from, so that a later edit to it can be seen."""

from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any, Self

from heldout.config.file import load_config, read_keys
from heldout.config.study import Config
from heldout.storage.files import read_json, write_json
from heldout.storage.layout import Layout
from heldout.storage.records import Record


class ConfigSource(Record):
    files: list[str] = [str(Layout().config)]
    """Later ones override earlier ones. There are none if a Snakefile made the config."""
    overrides: dict[str, Any] = {}
    """From --config."""

    @classmethod
    def load(cls, layout: Layout) -> Self:
        path = layout.config_source
        return cls.model_validate(read_json(path)) if path.exists() else cls()

    def save(self, layout: Layout) -> None:
        if self == ConfigSource():
            layout.config_source.unlink(missing_ok=True)
        else:
            write_json(layout.config_source, self.model_dump(mode="json"))

    def config(self, root: Path) -> Config | None:
        """Return what the files ask for now, or None in a copy of the study that lacks one."""
        files = [root / name for name in self.files]
        if not (files and all(map(Path.is_file, files))):
            return None
        return load_config(reduce(_merged, [*map(read_keys, files), self.overrides]), files)


def changed_sections(
    ran: Config, asked: Config, defaults: Mapping[str, Any] | None = None
) -> list[str]:
    """Keys that decide no result don't count, nor does writing out a default.

    `defaults` are those that `ran` had, by section, where they are now others.
    """
    now, then = asked.resolved(), ran.resolved()
    for section, keys in (defaults or {}).items():
        given = getattr(asked, section).model_dump(exclude_defaults=True)
        now[section] |= {key: value for key, value in keys.items() if key not in given}
    return [section for section in now if now[section] != then[section]]


def _merged(earlier: Any, later: Any) -> Any:
    """Merge as Snakemake does."""
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}

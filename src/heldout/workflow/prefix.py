"""A module's `prefix`: the study's folder, as the workflow around it spells it.

Snakemake knows a file by its *path*, which starts at that workflow. Configs, receipts and jobs know
it by its *name*, which starts at the study. So a study is the same with a prefix or without.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heldout.errors import HeldoutError


@dataclass(frozen=True)
class Prefix:
    text: str = ""
    """Empty, or with a slash at its end."""

    @property
    def folder(self) -> Path:
        return Path(self.text)

    @property
    def heading(self) -> str:
        """What starts a message, to say which study it is about."""
        return f"{self.folder}: " if self.text else ""

    def path_of(self, name: str) -> str:
        if not self.text:
            return name
        joined = name if Path(name).is_absolute() else self.text + name
        # Another rule that makes data/x.csv would not know it as a/../data/x.csv.
        direct = [os.path.normpath(joined)] if name.startswith("../") else []
        for path in (*direct, joined):
            if self.name_of(path) == name and Path(path).resolve() == Path(joined).resolve():
                return path
        raise HeldoutError(f"{name} is in the study's folder. Write it as {self.name_of(name)}.")

    def name_of(self, path: str) -> str:
        if path.startswith(self.text) or Path(path).is_absolute():
            return path.removeprefix(self.text)
        return os.path.relpath(path, self.text)


def named_files(files: Any, prefix: Prefix) -> dict[str, list[str]]:
    """Return the files under each name in a job's inputs or outputs, as the study knows them."""
    return {
        name: [prefix.name_of(str(path)) for path in ([paths] if isinstance(paths, str) else paths)]
        for name, paths in files.items()
    }

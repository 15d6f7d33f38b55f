"""`heldout init` and `heldout.create`: a new study for a table. Nothing here prints."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from heldout.config.data import Dialect
from heldout.config.file import load_config
from heldout.errors import HeldoutError
from heldout.init.config_file import config_text, proposed_config, with_changes
from heldout.init.costs import as_a_range
from heldout.init.presets import Effort
from heldout.init.proposals import Proposal, propose
from heldout.phrases import counted, listed, some, wrapped
from heldout.reading.folders import LABEL, read_folder
from heldout.reading.tables import Cells, SamplesInColumnsError, read_cells
from heldout.storage.files import require_file
from heldout.storage.layout import HOME

_COLUMN_FLAGS = ("target", "event", "weight", "id", "smiles", "group", "time")
_LIST_FLAGS = ("exclude", "text", "images", "validate")
_SPLIT_FLAGS: tuple[str, ...] = ("method", "group", "gap")


@dataclass(frozen=True)
class NewStudy:
    """What was found in the table and chosen for it."""

    table: Path
    size: str
    reasons: list[str]
    checks: list[str]
    """What only the user can settle."""
    effort: Effort | None
    """None if nothing trains."""
    cpu_seconds: float
    changed: list[str]
    """The sections that the caller changed after the proposal."""

    def account(self) -> str:
        lines = [f"{self.table} has {self.size}. Wrote config.yaml, Snakefile and profiles/."]
        for title, items in (("Chosen:", self.reasons), ("To check in config.yaml:", self.checks)):
            if items:
                lines += ["", title, *(wrapped(item, "  - ") for item in items)]
        if self.effort:
            duration = as_a_range(self.cpu_seconds)
            lines += ["", f"With --effort {self.effort}, expect about {duration} on two cores."]
        if self.changed:
            changed = listed(self.changed)
            lines += [f"That is the proposal. Your changes to {changed} come on top."]
        return "\n".join(lines)


def write_study(
    folder: Path,
    table: Path,
    dialect: Dialect,
    effort: Effort,
    flags: Mapping[str, Any],
    changes: Mapping[str, Any],
) -> NewStudy:
    """`flags` guide the proposal, and `changes` are made to its sections afterwards."""
    refuse_to_overwrite(folder)
    reasons = []
    if table.is_dir():
        if folder.resolve().is_relative_to(table.resolve()):
            raise HeldoutError(
                f"The study would lie among the images, in {table.resolve()}, and its figures "
                "would be taken for more of them. Start it in a folder beside that one."
            )
        cells, flags = read_folder(table), {**flags, "target": flags["target"] or LABEL}
    elif not flags["target"]:
        require_file(table)
        raise HeldoutError(f"Name the column of {table} to predict, with --target.")
    else:
        try:
            cells = read_cells(table, dialect, flags["target"], is_target=True)
        except SamplesInColumnsError:
            dialect = dialect.model_copy(update={"transpose": True})
            cells = read_cells(table, dialect, flags["target"])
            reasons += [
                "data.transpose is true: the target names a row, so each column is a sample."
            ]
    proposal = _from_flags(cells, effort, flags)
    proposal.reasons += reasons
    targets = changes.get("data", {}).get("target") or [flags["target"]]
    proposal.targets = [cells.finder.find(name, "target") for name in targets]
    proposal.data = {"path": str(table), **dialect.model_dump(exclude_unset=True), **proposal.data}
    preset = propose(cells, dialect, proposal)

    proposed = proposed_config(proposal, preset)
    config = with_changes(proposed, changes)
    load_config(config)
    files = {"config.yaml": config_text(config, proposed, proposal), **_fixed_files()}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("x", encoding="utf-8") as file:
            file.write(text)
    size = f"{counted(proposal.rows, 'row')} and {counted(len(cells.table.column_names), 'column')}"
    return NewStudy(
        table=cells.path,
        size=counted(proposal.rows, "image") if cells.is_folder else size,
        reasons=[*proposal.reasons, *preset.reasons],
        checks=proposal.checks,
        effort=None if proposal.published else effort,
        cpu_seconds=preset.seconds,
        changed=[name for name, its in changes.items() if name != "data" or len(its) > 1],
    )


def refuse_to_overwrite(folder: Path, *more: Path) -> None:
    names = ["config.yaml", *_fixed_files(), *map(str, more)]
    if taken := [name for name in names if (folder / name).exists()]:
        where = "This folder" if folder == Path() else folder
        raise HeldoutError(
            f"{where} already has {some(taken)}, and nothing is overwritten. "
            "Start in a new folder, or move those."
        )


def _fixed_files() -> dict[str, str]:
    """Return the text of the files that are the same in every study."""
    paths = {"Snakefile": resources.files("heldout") / "templates/Snakefile.txt"}
    paths |= {str(path.relative_to(HOME)): path for path in HOME.glob("profiles/*/*.yaml")}
    return {name: path.read_text("utf-8") for name, path in paths.items()}


def _from_flags(cells: Cells, effort: Effort, flags: Mapping[str, Any]) -> Proposal:
    given = {key: value for key, value in flags.items() if value is not None}
    for key in given.keys() & _COLUMN_FLAGS:
        given[key] = None if given[key] == "" else cells.finder.find(given[key], f"--{key}")
    for key in given.keys() & _LIST_FLAGS:
        given[key] = [cells.finder.find(name, f"--{key}") for name in given[key] if name]
    split = {key: given.pop(key) for key in _SPLIT_FLAGS if key in given}
    if time := given.pop("time", None):
        split = {"method": "time", "column": time} | split
    if published := given.pop("validate", []):
        if {"method", "gap"} & split.keys():
            raise HeldoutError(
                "--validate makes every row a test row, so it takes no --method, --time or --gap."
            )
        split["method"] = "none"
        given = {"smiles": None} | given  # No model reads them.
    return Proposal(data=given, split=split, effort=effort, published=published)

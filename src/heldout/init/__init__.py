"""`heldout init`: a study for a table, in the current folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader

from heldout.config.data import Dialect
from heldout.config.flags import dialect_from, pointing_to_the_flag
from heldout.config.loading import load_config
from heldout.core.task import task_for
from heldout.errors import HeldoutError
from heldout.init.config_text import as_yaml, with_changes
from heldout.init.costs import as_a_range
from heldout.init.presets import Effort, Preset
from heldout.init.proposals import Proposal, propose
from heldout.phrases import counted, listed, some, wrapped
from heldout.reading.tables import Cells, SamplesInColumnsError, read_cells
from heldout.workflow import HOME

_COLUMN_FLAGS = ("target", "event", "id", "smiles", "group", "time")
_NEXT = """

Next:
  snakemake --cores 2         trains, and scores the validation rows
  snakemake --cores 2 final   opens the test set, once every choice is made"""


def run(table: Path, read: Sequence[str], effort: Effort, **flags: Any) -> str:
    dialect = dialect_from(read)
    with pointing_to_the_flag():
        return write_study(Path(), table, dialect, effort, flags, {}) + _NEXT


def write_study(
    folder: Path,
    table: Path,
    dialect: Dialect,
    effort: Effort,
    flags: dict[str, Any],
    changes: Mapping[str, Any],
) -> str:
    """Write the files, and return an account. `changes` are made to sections of the proposal."""
    refuse_to_overwrite(folder)
    try:
        cells, reasons = read_cells(table, dialect, flags["target"], is_target=True), []
    except SamplesInColumnsError:
        dialect = dialect.model_copy(update={"transpose": True})
        cells = read_cells(table, dialect, flags["target"])
        reasons = ["data.transpose is true: the target names a row, so each column is a sample."]
    proposal = _from_flags(cells, effort, flags)
    proposal.reasons += reasons
    targets = changes.get("data", {}).get("target") or [flags["target"]]
    proposal.targets = [cells.finder.find(name, "target") for name in targets]
    proposal.data = {"path": str(table), **dialect.model_dump(exclude_unset=True), **proposal.data}
    preset = propose(cells, dialect, proposal)

    files = {name: _render(name, proposal, preset) for name in ("config.yaml", "Snakefile")}
    files["config.yaml"] = with_changes(files["config.yaml"], changes)
    load_config(yaml.safe_load(files["config.yaml"]))
    for name, text in (files | _profiles()).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / name).open("x", encoding="utf-8") as file:
            file.write(text)
    account = _account(cells, proposal, preset)
    if changed := [name for name, its in changes.items() if name != "data" or len(its) > 1]:
        return f"{account}\nThat is the proposal. Your changes to {listed(changed)} come on top."
    return account


def refuse_to_overwrite(folder: Path, *more: Path) -> None:
    names = ["config.yaml", "Snakefile", *_profiles(), *map(str, more)]
    if taken := [name for name in names if (folder / name).exists()]:
        where = "This folder" if folder == Path() else folder
        raise HeldoutError(
            f"{where} already has {some(taken)}, and nothing is overwritten. "
            "Start in a new folder, or move those."
        )


def _profiles() -> dict[str, str]:
    return {str(p.relative_to(HOME)): p.read_text("utf-8") for p in HOME.glob("profiles/*/*.yaml")}


def _from_flags(cells: Cells, effort: Effort, flags: dict[str, Any]) -> Proposal:
    given = {key: value for key, value in flags.items() if value is not None}
    for key in given.keys() & _COLUMN_FLAGS:
        given[key] = None if given[key] == "" else cells.finder.find(given[key], f"--{key}")
    if "exclude" in given:
        given["exclude"] = [cells.finder.find(name, "--exclude") for name in given["exclude"]]
    split: dict[str, Any] = {key: given.pop(key) for key in ("method", "group") if key in given}
    if time := given.pop("time", None):
        split = {"method": "time", "column": time} | split
    return Proposal(data=given, split=split, effort=effort)


def _render(name: str, proposal: Proposal, preset: Preset) -> str:
    templates = Environment(
        loader=PackageLoader("heldout"), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["yaml"] = as_yaml
    schema = HOME / "workflow/schemas/config.schema.json"
    task = task_for(proposal.data["task"])
    return templates.get_template(f"{name}.jinja").render(
        schema=schema.as_uri(), preset=preset, task=task, **vars(proposal)
    )


def _account(cells: Cells, proposal: Proposal, preset: Preset) -> str:
    size = f"{counted(proposal.rows, 'row')} and {counted(len(cells.table.column_names), 'column')}"
    lines = [f"{cells.path} has {size}. Wrote config.yaml, Snakefile and profiles/."]
    for title, items in (
        ("Chosen:", [*proposal.reasons, *preset.reasons]),
        ("To check in config.yaml:", proposal.checks),
    ):
        if items:
            lines += ["", title, *(wrapped(item, "  - ") for item in items)]
    lines += [
        "",
        f"With --effort {proposal.effort}, expect about {as_a_range(preset.seconds)} on two cores.",
    ]
    return "\n".join(lines)

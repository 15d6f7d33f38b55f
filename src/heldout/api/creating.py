"""`heldout.create`: `heldout init` for a DataFrame or a file, with changes to what it proposes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic_core import to_jsonable_python

from heldout.api.study import Study
from heldout.arguments import require
from heldout.config.data import Dialect
from heldout.config.flags import dialect_from
from heldout.config.study import Config
from heldout.core.task import TASKS
from heldout.errors import HeldoutError
from heldout.init import refuse_to_overwrite, write_study
from heldout.init.images import are_there, names_images
from heldout.init.presets import Effort
from heldout.phrases import quoted, suggestion
from heldout.reading.columns import ColumnReader
from heldout.reading.folders import LABEL
from heldout.reading.images import paths_in
from heldout.reading.tables import cells_of, frame_as_table
from heldout.storage.files import replacing

_TABLE = Path("table.parquet")
_COLUMN_FLAGS = ("event", "weight", "id", "smiles", "group", "time")
_LIST_FLAGS = ("exclude", "text", "images", "competing", "validate")
_FLAGS = (*_COLUMN_FLAGS, *_LIST_FLAGS, "task", "positive", "horizon", "method", "gap")


def create(
    folder: str | os.PathLike[str],
    table: pd.DataFrame | str | os.PathLike[str],
    target: str | Sequence[str] | None = None,
    *,
    effort: Effort = "standard",
    **overrides: Any,
) -> Study:
    """Write a study, and print what was chosen. A DataFrame is saved there as table.parquet.

    A folder of images needs no `target`.

    `overrides` are flags of `heldout init`, such as `id="patient"`, and sections of the config,
    such as `select={"threshold": "f1"}`.
    """
    require("effort", effort, get_args(Effort).__contains__, "'quick', 'standard' or 'thorough'")
    kinds = (pd.DataFrame, str, os.PathLike)
    require("table", table, lambda given: isinstance(given, kinds), "a DataFrame or a path")
    is_folder = not isinstance(table, pd.DataFrame) and Path(table).is_dir()
    flags, changes = _sorted_out(LABEL if is_folder and target is None else target, overrides)
    reading = {k: its for k, its in changes.get("data", {}).items() if k in Dialect.model_fields}
    dialect, root = dialect_from([], reading), Path(folder).resolve()

    if isinstance(table, pd.DataFrame):
        refuse_to_overwrite(root, _TABLE)
        path = root / _TABLE
        with replacing(path) as scratch:
            pq.write_table(_with_paths_from(root, table, dialect), scratch)
    else:
        path = Path(table).resolve()
    changes["data"] = changes.get("data", {}) | {"path": _from(root, path)}
    try:
        print(write_study(root, path, dialect, effort, flags, changes).account())
    except BaseException:
        if isinstance(table, pd.DataFrame):
            path.unlink()  # Or it would stand in the way of the corrected call.
        raise
    return Study(root)


def _with_paths_from(root: Path, frame: pd.DataFrame, dialect: Dialect) -> pa.Table:
    """Paths to images start at the caller's folder, and the study will run in its own."""
    table = frame_as_table(frame, dialect)
    reader = ColumnReader(cells_of(frame, dialect), dialect)
    for at, name in enumerate(table.column_names):
        if names_images(reader, name) and are_there(reader, name):
            paths = [its and _from(root, Path(its).absolute()) for its in paths_in(reader, name)]
            table = table.set_column(at, name, pa.array(paths, pa.string()))
    return table


def _from(root: Path, path: Path) -> str:
    """What lies in the study's folder moves with it."""
    return str(path.relative_to(root) if path.is_relative_to(root) else path)


def _sorted_out(target: object, overrides: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the flags, which guide the proposal, and the changes to make to it afterwards."""
    valid = [*_FLAGS, *Config.model_fields]
    for key in (key for key in overrides if key not in valid):
        raise HeldoutError(f"create takes no {quoted(key)}. {suggestion(key, valid)}")
    target, given = to_jsonable_python([target, overrides], fallback=_plain)
    changes = {key: given.pop(key) for key in Config.model_fields if key in given}
    data = changes.setdefault("data", {})
    require("data", data, lambda keys: isinstance(keys, dict), "a dict of its keys")
    flags = {key: data[key] for key in _FLAGS if key in data} | given
    require("task", flags.get("task"), (None, *TASKS).__contains__, f"one of {', '.join(TASKS)}")

    given_targets = target if isinstance(target, list) else [target]
    targets = [str(name) for name in given_targets if name is not None]
    require("target", targets, bool, "a column, or a list of columns")
    if len(targets) > 1:
        data["target"] = targets
    if "features" in data:
        for key in (key for key in ("text", "images") if key not in flags):
            flags[key], data[key] = [], None  # The caller has said what to learn from.
        data.setdefault("exclude", None)
    if data.get("exclude") and "exclude" not in given:
        del data["exclude"]  # It is a flag now, and the proposal may add a cluster to it.
    if flags.get("time") and isinstance(split := changes.get("split"), dict):
        flags.setdefault("gap", split.get("gap"))  # So that the folds leave room for it.
    flags |= {key: [flags[key]] for key in _LIST_FLAGS if isinstance(flags.get(key), str)}
    for key in (key for key in (*_COLUMN_FLAGS, "positive") if flags.get(key) is not None):
        flags[key] = str(flags[key])
    if flags.get("competing") is not None:
        flags["competing"] = [str(code) for code in np.ravel(flags["competing"])]
    return flags | {"target": targets[0]}, changes


def _plain(value: Any) -> Any:
    require("A setting", value, lambda given: hasattr(given, "tolist"), "what YAML can hold")
    return value.tolist()

"""What each column is for."""

from collections.abc import Iterable

from heldout.config.data import EVERY_COLUMN, Data
from heldout.config.split import SplitColumns
from heldout.errors import HeldoutError
from heldout.phrases import fold_name, quoted
from heldout.reading.names import ColumnFinder
from heldout.reading.tables import Cells
from heldout.storage.records import Record


class Roles(Record):
    """Columns by role, spelled as in the file."""

    targets: list[str]
    event: str | None
    weight: str | None
    id: str | None
    group: str | None
    split_column: str | None
    smiles: str | None
    text: list[str]
    images: list[str]
    features: list[str]
    categorical: list[str]
    time_of_day: list[str]
    lists: list[str]


def assign_roles(cells: Cells, data: Data, split: SplitColumns) -> Roles:
    finder = cells.finder
    targets = _find_all(finder, data.targets, "data.target")
    text = _find_all(finder, data.text, "data.text")
    images = _find_all(finder, data.images, "data.images")
    for key, by_column in (("missing", data.missing), ("not_missing", data.not_missing)):
        if isinstance(by_column, dict):
            _find_all(finder, [name for name in by_column if name != EVERY_COLUMN], f"data.{key}")
    keys = {
        "data.event": data.event,
        "data.weight": data.weight,
        "data.id": data.id,
        "split.group": split.group,
        "split.column": split.column,
        "data.smiles": data.smiles,
    }
    taken = {key: finder.find(name, key) for key, name in keys.items() if name is not None}
    roles = [*taken.items(), *(("data.text", name) for name in text)]
    roles += [("data.images", name) for name in images]
    for key, name in roles:
        if name in targets:
            raise HeldoutError(f"{key} is the target, {quoted(name)}. Choose another column.")
        for role in ("event", "weight"):
            if key != f"data.{role}" and name == taken.get(f"data.{role}"):
                raise HeldoutError(f"{key} is the {role}, {quoted(name)}. Choose another column.")

    if data.features is not None:
        features = _find_all(finder, data.features, "data.features")
        for key, name in [*(("data.target", name) for name in targets), *roles]:
            if name in features and not key.startswith("split."):
                raise HeldoutError(
                    f"data.features lists {quoted(name)}, which is {key}. Remove it."
                )
    else:
        left_out = {
            *targets,
            *taken.values(),
            *text,
            *images,
            *_find_all(finder, data.exclude, "data.exclude"),
        }
        # Beside molecules, other columns are mostly other assays, which would leak. So would paths.
        others = [] if data.smiles or cells.is_folder else cells.table.column_names
        features = in_order(name for name in others if name not in left_out)
    return Roles(
        targets=targets,
        event=taken.get("data.event"),
        weight=taken.get("data.weight"),
        id=taken.get("data.id"),
        group=taken.get("split.group"),
        split_column=taken.get("split.column"),
        smiles=taken.get("data.smiles"),
        text=text,
        images=images,
        features=features,
        categorical=_find_all(finder, data.categorical, "data.categorical"),
        time_of_day=_find_all(finder, data.time_of_day, "data.time_of_day"),
        lists=_find_all(finder, data.lists, "data.lists"),
    )


def _find_all(finder: ColumnFinder, names: list[str], key: str) -> list[str]:
    return in_order(finder.find(name, key) for name in names)


def in_order(names: Iterable[str]) -> list[str]:
    """Sort, so that the order of columns in a file or a config changes no result."""
    return sorted(set(names), key=lambda name: (fold_name(name), name))

"""What each column is for."""

from heldout.config.data import Data
from heldout.data.names import ColumnFinder, fold_name
from heldout.data.tables import Cells
from heldout.errors import HeldoutError
from heldout.phrases import quoted
from heldout.records import Record


class SplitColumns(Record):
    """The part of the `split` section that reading needs."""

    group: str | None = None
    column: str | None = None
    column_is_time: bool = False


class Roles(Record):
    """Columns by role, spelled as in the file."""

    target: str
    id: str | None
    group: str | None
    split_column: str | None
    features: list[str]
    categorical: list[str]


def assign_roles(cells: Cells, data: Data, split: SplitColumns) -> Roles:
    finder = cells.finder
    keys = {
        "data.target": data.target,
        "data.id": data.id,
        "split.group": split.group,
        "split.column": split.column,
    }
    taken = {key: finder.find(name, key) for key, name in keys.items() if name is not None}
    target = taken["data.target"]
    for key, name in taken.items():
        if name == target and key != "data.target":
            raise HeldoutError(f"{key} is the target, {quoted(target)}. Choose another column.")

    if data.features is None:
        left_out = {*taken.values(), *_find_all(finder, data.exclude, "data.exclude")}
        features = [name for name in cells.table.column_names if name not in left_out]
    else:
        features = _find_all(finder, data.features, "data.features")
        for key in ("data.target", "data.id"):
            if taken.get(key) in features:
                raise HeldoutError(
                    f"data.features lists {quoted(taken[key])}, which is {key}. Remove it."
                )
    if not features:
        raise HeldoutError(
            f"{cells.path} has no column left to learn from. Check data.exclude, or data.separator."
        )
    return Roles(
        target=target,
        id=taken.get("data.id"),
        group=taken.get("split.group"),
        split_column=taken.get("split.column"),
        # Sorted, so that the order of the file's columns changes no result.
        features=sorted(set(features), key=lambda name: (fold_name(name), name)),
        categorical=_find_all(finder, data.categorical, "data.categorical"),
    )


def _find_all(finder: ColumnFinder, names: list[str], key: str) -> list[str]:
    return [finder.find(name, key) for name in names]

"""A folder of images as a table: a folder for each class, and perhaps partitions above those."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from heldout.config.base import SPELLINGS
from heldout.config.data import Data
from heldout.core.schema import Schema
from heldout.errors import HeldoutError
from heldout.phrases import counted, fold, only_if, quoted, some
from heldout.reading.tables import Cells
from heldout.storage.image_files import image_files

FILE, IMAGE, LABEL, FOLDER, PARTITION = "file", "image", "label", "folder", "partition"
_LAYOUT = "Put each image in a folder that is named for its class, as in cats/1.jpg."


def read_folder(path: Path, data: Data | None = None) -> Cells:
    """Read a study's own folder, and check that its config names the columns."""
    columns = _labelled(path)
    if len(classes := {*filter(None, columns[LABEL])}) < 2:
        raise HeldoutError(
            f"{path} has images of only one class, {some(classes)}, and a study needs two. "
            f"{_LAYOUT} If those folders lie further down, name the folder that holds them."
        )
    if data and ([*map(fold, data.targets)], [*map(fold, data.images)]) != ([LABEL], [IMAGE]):
        raise HeldoutError(
            f"data.path: {path} is a folder of images, which gives the columns {some(columns)}. "
            f"Under data, set `target: {LABEL}`, `images: [{IMAGE}]` and `id: {FILE}`."
        )
    return _cells(path, columns)


def read_folder_like(path: Path, study: Schema, *, has_labels: bool) -> Cells:
    """Read an external set, or images to predict, under the names of the study's columns."""
    if not study.is_one_image:
        raise HeldoutError(
            f"{path} is a folder, which gives one image for each row and nothing else. The study "
            f"needs the columns {some(study.sources)}, so give a table that has them."
        )
    columns = _labelled(path) if has_labels else dict.fromkeys([FILE, IMAGE], _names(path))
    if has_labels:  # Or cats/1.jpg would pass for the study's own image of that name.
        columns[FILE] = [f"{path.absolute().name}/{name}" for name in columns[FILE]]
    roles = {FOLDER: study.group, FILE: study.id, LABEL: study.targets[0], IMAGE: study.images[0]}
    return _cells(path, {its: columns[key] for key, its in roles.items() if its and key in columns})


def _cells(path: Path, columns: Mapping[str, list[str] | list[str | None]]) -> Cells:
    table = pa.table({name: pa.array(its, pa.string()) for name, its in columns.items()})
    return Cells(path, table, is_folder=True)


def _names(path: Path) -> list[str | None]:
    if not (names := image_files(path)):
        raise HeldoutError(f"{path} holds no JPEG, PNG or TIFF file, even in its subfolders.")
    if odd := [name for name in names if re.search("[\ud800-\udfff]", name)]:
        raise HeldoutError(f"In {path}, some names are not UTF-8: {some(odd)}. Rename them.")
    return [*names]


def _labelled(path: Path) -> dict[str, list[str | None]]:
    names = _names(path)
    folders = [str(name).split("/")[:-1] for name in names]
    is_split = _are_partitions(path, sorted({its[0] for its in folders if its}))
    columns: dict[str, list[str | None]] = defaultdict(list, {FILE: names, IMAGE: names})
    for name, its in zip(names, folders, strict=True):
        if is_split:
            columns[PARTITION].append(its.pop(0) if its else None)
        columns[LABEL].append(its[0] if its else None)
        # Without its class, so that a subject with images of two classes is one subject.
        columns[FOLDER].append(its[1] if len(its) > 1 else name)

    # A competition's test/ has no classes at all. Elsewhere, an image without one is a slip.
    rows = [*zip(names, columns.get(PARTITION, [None] * len(names)), columns[LABEL], strict=True)]
    labelled = {partition for _, partition, label in rows if label}
    if loose := [
        name
        for name, partition, label in rows
        if not label and (not labelled or not partition or partition in labelled)
    ]:
        raise HeldoutError(
            f"{path} has {counted(len(loose), 'image')} outside any class's folder "
            f"({some(loose, 3)}). {_LAYOUT}"
            + only_if(not labelled, " Or give a table with a column of paths and one of labels.")
        )
    return dict(columns)


def _are_partitions(path: Path, tops: list[str]) -> bool:
    """One such name among others is a class, as `train` is beside `bus`."""
    others = [name for name in tops if fold(name) not in SPELLINGS]
    has = [
        [name for name in tops if re.search(rf"(?<![a-z])({words})(?![a-z])", fold(name))]
        for words in ("train|training", "test|testing|val|valid|validation")
    ]
    if others and all(has):
        raise HeldoutError(
            f"In {path}, {quoted(has[0][0])} and {quoted(has[1][0])} look like a split, whose "
            f"folders must all be named train, validation or test. Rename or move {some(others)}."
        )
    return not others

"""The files of the members' and the folds' predictions, and the members' means by model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from heldout.core.arrays import Integers
from heldout.core.ids import SAMPLE_ID
from heldout.core.predictions import (
    Predictions,
    average,
    load_predictions,
    require_task,
    save_predictions,
)
from heldout.core.samples import Samples
from heldout.storage.layout import JobKey, SplitKey, member_wildcards
from heldout.storage.parquet import read_header, read_table, write_table
from heldout.storage.records import Provenance


class MemberKey(NamedTuple):
    split: SplitKey
    model: str
    seed: int

    @classmethod
    def of(cls, job: JobKey) -> Self:
        return cls(**job.model_dump(include=set(cls._fields)))

    @classmethod
    def owning(cls, file: Path) -> Self:
        return cls.of(JobKey.of(member_wildcards(file)))


ByMember = Mapping[MemberKey, Predictions]
Gathered = Iterator[tuple[MemberKey, Predictions, list[Path]]]
"""Members' predictions, each with the files that it was taken from."""


def save_member(
    path: Path, samples: Samples, key: MemberKey, predictions: Predictions, provenance: Provenance
) -> None:
    header = {"member": key._asdict(), "provenance": provenance}
    save_predictions(path, samples.ids, predictions, header)


def load_aligned(path: Path, samples: Samples) -> Predictions:
    table = load_predictions(path)
    require_task(table, samples.schema.task, "the study")
    return replace(table.in_order_of(samples.ids, "its partition"), task=samples.schema.task)


def load_members(paths: Iterable[Path], samples: Samples) -> ByMember:
    """Return their predictions for the samples, sorted by split, model and seed."""
    found = {}
    for path in paths:
        predictions = load_aligned(path, samples)  # First, since it explains a missing header.
        found[MemberKey(**read_header(path)["member"])] = predictions
    return {key: found[key] for key in sorted(found)}


def save_by_split(
    path: Path, job: JobKey, samples: Samples, tables: Mapping[SplitKey, pa.Table], made: Provenance
) -> None:
    """Save what one model and seed predicts in each split. It may be in none of them."""
    task = samples.schema.task
    empty = Predictions(task, np.empty((0, task.n_outputs))).to_table(samples.ids[:0])
    header = {
        "member": job.model_dump(include={"model", "seed"}),
        "rows_by_split": [(split, len(table)) for split, table in tables.items()],
        "provenance": made,
    }
    write_table(path, pa.concat_tables(tables.values() or [empty]), task.header() | header)


def load_by_split(paths: Iterable[Path]) -> ByMember:
    members = dict[MemberKey, Predictions]()
    for path in paths:
        predictions = load_predictions(path).predictions
        members |= {key: predictions.take(rows) for key, rows in _rows_by_split(path)}
    return members


def of_one_split(paths: Iterable[Path], samples: Samples, split: SplitKey) -> Gathered:
    """Take one split's part of each file that `save_by_split` wrote."""
    for path in paths:
        whole = load_predictions(path)
        ((key, rows),) = (its for its in _rows_by_split(path) if its[0].split == split)
        part = replace(whole, ids=whole.ids.take(rows), predictions=whole.predictions.take(rows))
        yield key, part.in_order_of(samples.ids, "its partition"), [path]


def _rows_by_split(path: Path) -> Iterator[tuple[MemberKey, Integers]]:
    header, start = read_header(path), 0
    for split, count in header["rows_by_split"]:
        yield MemberKey(split, **header["member"]), np.arange(start, start + count)
        start += count


def by_model(members: ByMember) -> dict[str, dict[str, Predictions]]:
    """Return each model's predictions by seed, averaged over splits if there are several."""
    found: dict[str, dict[str, list[Predictions]]] = {}
    for key, predictions in members.items():
        found.setdefault(key.model, {}).setdefault(f"seed-{key.seed}", []).append(predictions)
    return {
        model: {seed: average(splits) for seed, splits in seeds.items()}
        for model, seeds in found.items()
    }


def model_ensembles(members: ByMember) -> dict[str, Predictions]:
    return {model: average(list(seeds.values())) for model, seeds in by_model(members).items()}


def weighted(parts: Mapping[str, Predictions], weights: Mapping[str, float]) -> Predictions:
    """Average by name. A part without weight may be missing from either mapping."""
    used = {name: weight for name, weight in weights.items() if weight}
    mean = average([parts[name] for name in used], list(used.values()))
    if len({*parts, *weights}) > 1 and not mean.task.link.scores_restate_values:
        # One model's own scale must not be pooled with the folds that chose another model.
        return replace(mean, own_scores=None)
    return mean


def pool_folds(path: Path, ensembles: Sequence[Path], repeats: int, provenance: Provenance) -> None:
    """Gather all folds' test predictions: each row by the models that never saw it."""
    tables = []
    for split, ensemble in enumerate(ensembles):
        table = read_table(ensemble)
        table = table.append_column("split", pa.repeat(split, len(table)))
        if repeats > 1:
            repeat = split * repeats // len(ensembles)
            table = table.append_column("repeat", pa.repeat(repeat, len(table)))
        tables.append(table)
    header = read_header(ensembles[0]) | {"provenance": provenance}
    # A fold lacks the earlier risks if it gave weight to a model without them.
    write_table(
        path, pa.concat_tables(tables, promote_options="default").sort_by(SAMPLE_ID), header
    )

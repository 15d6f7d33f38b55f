"""Inputs that aren't a table: a user's Dataset, with heldout's labels beside it."""

import json
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any

import pyarrow as pa
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from heldout.errors import HeldoutError
from heldout.models import Spec
from heldout.models.network.settings import DatasetSource
from heldout.training.batches import Batch, Labels, cut, labels_at


def fit_dataset(source: DatasetSource, rows: pa.Table, spec: Spec) -> Any:
    """Call the user's hook, and return its result as `predict` will load it."""
    fitted = source.fit and source.fit(rows.to_pandas(), spec)
    try:
        return json.loads(json.dumps(fitted, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise HeldoutError(
            f"What fit_dataset returned can't be stored: {error}. Return dicts, lists, text and "
            "finite numbers; .tolist() turns an array into those."
        ) from None


class DatasetRows:
    """Item n of the Dataset is row n. It never sees a label."""

    def __init__(self, source: DatasetSource, rows: pa.Table, spec: Spec, labels: Labels) -> None:
        self._dataset, self._collate = source.make(rows.to_pandas(), spec), source.collate
        self._workers, self._labels = source.workers, labels
        size = len(self._dataset) if isinstance(self._dataset, Sized) else None
        if size != len(rows) or isinstance(self._dataset, IterableDataset):
            found = "no items to index" if size in (None, len(rows)) else f"{size:,} items"
            raise HeldoutError(
                f"{source.name} returned {found} for {len(rows):,} rows. Return a Dataset with a "
                "length, whose item n is the input of row n."
            )

    def in_order(self, batch_size: int) -> Iterator[Batch]:
        return self._batches(torch.arange(len(self._labels[0])).split(batch_size))

    def shuffled(self, batch_size: int, generator: torch.Generator) -> Iterator[Batch]:
        order = torch.randperm(len(self._labels[0]), generator=generator)
        return self._batches(cut(order, batch_size))

    def _batches(self, batches: Sequence[Tensor]) -> Iterator[Batch]:
        loader = DataLoader(
            self._dataset,
            batch_sampler=[rows.tolist() for rows in batches],
            collate_fn=self._collate,
            num_workers=self._workers,
            # A spawned worker would run the job's whole script again.
            multiprocessing_context="fork" if self._workers else None,
        )
        device = self._labels[0].device
        for inputs, rows in zip(loader, batches, strict=True):
            yield _moved(inputs, device), *labels_at(rows.to(device), self._labels)


def _moved(value: Any, device: torch.device) -> Any:
    if hasattr(value, "to"):
        moved = value.to(device)
        return value if moved is None else moved
    if isinstance(value, Mapping):
        return {key: _moved(item, device) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_moved(item, device) for item in value]
        return getattr(value, "_make", type(value))(items)
    return value

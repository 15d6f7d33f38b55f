"""A partition as batches of (inputs, targets) on the device."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from heldout.features.packed import Packed
from heldout.training.devices import has_room_for

_BLOCK_ROWS = 4096

Batch = tuple[Any, ...]
"""Inputs, targets and, unless all rows count alike, the rows' weights."""
Labels = Sequence[Tensor]
"""What follows the inputs in a batch, for every row."""


class Rows(Protocol):
    def in_order(self, batch_size: int) -> Iterator[Batch]: ...

    def shuffled(self, batch_size: int, generator: torch.Generator) -> Iterator[Batch]: ...


@dataclass(frozen=True)
class Tensors:
    """A table held as tensors. Batches are slices, which a DataLoader would make slower."""

    inputs: Tensor
    labels: Labels

    def in_order(self, batch_size: int) -> Iterator[Batch]:
        return zip(*(part.split(batch_size) for part in (self.inputs, *self.labels)), strict=True)

    def shuffled(self, batch_size: int, generator: torch.Generator) -> Iterator[Batch]:
        order = torch.randperm(len(self.inputs), generator=generator).to(self.inputs.device)
        for rows in cut(order, batch_size):
            yield self.inputs.index_select(0, rows), *labels_at(rows, self.labels)


@dataclass(frozen=True)
class Unpacking:
    """A table that stays packed. It gives the same batches as `Tensors`, a little more slowly."""

    inputs: Packed
    labels: Labels

    def in_order(self, batch_size: int) -> Iterator[Batch]:
        return map(self._batch, torch.arange(len(self.inputs)).split(batch_size))

    def shuffled(self, batch_size: int, generator: torch.Generator) -> Iterator[Batch]:
        order = torch.randperm(len(self.inputs), generator=generator)
        return map(self._batch, cut(order, batch_size))

    def _batch(self, rows: Tensor) -> Batch:
        # A copy, for torch's alignment: the rounding of matrix products depends on it.
        return torch.tensor(self.inputs.unpack(rows.numpy())), *labels_at(rows, self.labels)


@dataclass(frozen=True)
class Streamed:
    """A table too large for the GPU. Batches go through pinned memory, so copies overlap work."""

    on_host: Rows
    device: torch.device

    def in_order(self, batch_size: int) -> Iterator[Batch]:
        return map(self._sent, self.on_host.in_order(batch_size))

    def shuffled(self, batch_size: int, generator: torch.Generator) -> Iterator[Batch]:
        return map(self._sent, self.on_host.shuffled(batch_size, generator))

    def _sent(self, batch: Batch) -> Batch:
        return tuple(part.pin_memory().to(self.device, non_blocking=True) for part in batch)


def labels_at(rows: Tensor, labels: Labels) -> list[Tensor]:
    return [part.index_select(0, rows) for part in labels]


def table_rows(inputs: Packed, labels: Labels, device: torch.device) -> Rows:
    """Hold a table in the quickest way that there is room for."""
    packed = Unpacking(inputs, labels)
    if has_room_for(inputs.unpacked_bytes, device):
        whole = torch.empty(len(inputs), len(inputs.is_bit), device=device)
        blocks = zip(whole.split(_BLOCK_ROWS), packed.in_order(_BLOCK_ROWS), strict=True)
        for place, (block, *_) in blocks:
            place.copy_(block)
        return Tensors(whole, [part.to(device) for part in labels])
    return packed if device.type == "cpu" else Streamed(packed, device)


def cut(order: Tensor, batch_size: int) -> tuple[Tensor, ...]:
    """A last batch of one joins the batch before it: BatchNorm can't train on one row."""
    last_start = len(order) - min(batch_size, 2)
    return order.tensor_split(list(range(batch_size, last_start + 1, batch_size)))

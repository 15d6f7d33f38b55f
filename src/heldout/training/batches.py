"""A partition held as two tensors on the device. Batches are slices, with no DataLoader."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

Batch = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Tensors:
    inputs: Tensor
    targets: Tensor

    def in_order(self, batch_size: int) -> Iterator[Batch]:
        return zip(self.inputs.split(batch_size), self.targets.split(batch_size), strict=True)

    def shuffled(self, batch_size: int, generator: torch.Generator) -> Iterator[Batch]:
        order = torch.randperm(len(self.inputs), generator=generator).to(self.inputs.device)
        # A last batch of one joins the batch before it: BatchNorm can't train on one row.
        last_start = len(order) - min(batch_size, 2)
        for rows in order.tensor_split(list(range(batch_size, last_start + 1, batch_size))):
            yield self.inputs.index_select(0, rows), self.targets.index_select(0, rows)

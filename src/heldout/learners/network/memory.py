"""What to do when a device runs out of memory."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import torch

from heldout.errors import HeldoutError
from heldout.learners.network.kinds import Network

log = logging.getLogger(__name__)
T = TypeVar("T")

_EVALUATION_ROWS = 2048
# Only torch's own allocator for GPUs raises OutOfMemoryError.
_SIGNS = ("can't allocate memory", "out of memory", "_ALLOC_FAILED")


def is_out_of_memory(error: Exception) -> bool:
    is_typed = isinstance(error, torch.OutOfMemoryError | MemoryError)
    return is_typed or any(sign in str(error) for sign in _SIGNS)


def in_batches_that_fit(model: Network, evaluate: Callable[[int], T]) -> T:
    """Call `evaluate` with a number of rows per batch, halved until there is room for them.

    A user's network gets `train.batch_size` only, because its outputs may depend on the batch.
    """
    if not model.is_built_in:
        return evaluate(model.train.batch_size)
    rows = _EVALUATION_ROWS
    while True:
        try:
            return evaluate(rows)
        except (RuntimeError, MemoryError) as error:
            if rows == 1 or not is_out_of_memory(error):
                raise
        rows //= 2
        log.info("The device ran out of memory. Evaluating %d rows at a time.", rows)


@contextmanager
def explaining_memory(batch_size: int) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise HeldoutError(
            f"The device ran out of memory with train.batch_size {batch_size}. Lower that, use a "
            "smaller network, or run fewer jobs at once."
        ) from None

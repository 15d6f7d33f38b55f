"""Float32 at its full precision. By default, cuDNN rounds its inputs to TF32's 10 bits."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from operator import attrgetter
from typing import Any

import torch

_OPERATIONS = ("cudnn.conv", "cudnn.rnn", "cuda.matmul", "mkldnn.matmul")


@contextmanager
def without_tf32() -> Iterator[None]:
    switches = _switches()
    try:
        for turn, _, full in switches:
            turn(full)
        yield
    finally:
        for turn, was, _ in switches:
            turn(was)


def _switches() -> list[tuple[Callable[[Any], None], Any, Any]]:
    """Return each one's setter, its value now, and its value for full precision.

    torch has older switches, which raise an error when they disagree with the newer ones.
    So both are set, the older first.
    """
    found: list[tuple[Callable[[Any], None], Any, Any]] = []
    cudnn = torch.backends.cudnn
    with suppress(RuntimeError):
        found.append((partial(setattr, cudnn, "allow_tf32"), cudnn.allow_tf32, False))
    with suppress(RuntimeError):
        was = torch.get_float32_matmul_precision()
        found.append((torch.set_float32_matmul_precision, was, "highest"))
    for name in _OPERATIONS:
        with suppress(AttributeError):  # Older versions lack these.
            its = attrgetter(name)(torch.backends)
            found.append((partial(setattr, its, "fp32_precision"), its.fp32_precision, "ieee"))
    return found

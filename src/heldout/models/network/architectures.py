"""Building a perceptron or a user's own network, and the layers that the built-in ones share.

The piecewise-linear embeddings are those of Gorishniy, Rubachev and Babenko.
"""

import inspect
from collections.abc import Collection
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from heldout.core.disclosure import period_starts
from heldout.errors import HeldoutError
from heldout.features.packed import Packed
from heldout.models import Spec
from heldout.user_code import function_at

Bins = dict[int, list[float]]
"""The bin edges of each embedded input, by its position."""

_LEVELS = 2**16
_WIDTH = 16
_MAX_BINS = 48
_ROWS_PER_BIN = 32
_NARROWEST = 1e-4  # Inputs have about unit spread, and a bin's slope is 1 over its width.


class Dropout(nn.Dropout):
    """Cuts each 64-bit random number into four, where torch would draw one per unit.

    The rate is therefore a multiple of 1/65,536. The numbers come from torch's own generator, so
    seeds and resuming work as ever.
    """

    def forward(self, inputs: Tensor) -> Tensor:
        if not (self.training and self.p and inputs.is_cpu):
            return nn.functional.dropout(
                inputs, self.p, self.training
            )  # Quickest when not in place.
        size, dropped = inputs.numel(), min(round(self.p * _LEVELS), _LEVELS - 1)
        words = torch.empty((size + 3) // 4, dtype=torch.int64).random_(-(2**63), None)
        draws = words.view(torch.int16)[:size].view(inputs.shape)
        kept = torch.ge(draws, dropped - _LEVELS // 2, out=inputs.new_empty(inputs.shape))
        kept.mul_(_LEVELS / (_LEVELS - dropped))
        return inputs.mul_(kept) if self.inplace else inputs * kept


def use_cheap_dropout(network: nn.Module) -> None:
    """Replace torch's dropout layers in a network from another package."""
    for name, layer in list(network.named_modules()):
        if type(layer) is nn.Dropout:
            network.set_submodule(name, Dropout(layer.p))


def fit_bins(inputs: Packed, spec: Spec, dates: Collection[str] = ()) -> Bins:
    """Put edges at the quantiles of the training rows, and at those of their distinct values.

    By rows alone, a column that is mostly one value, such as a zero, would get few bins.
    The edges of `dates` are the starts of periods, so that none is a row's own date.
    """
    levels = np.linspace(0, 1, np.clip(len(inputs) // _ROWS_PER_BIN, 2, _MAX_BINS) + 1)
    bins = {}
    for at, column in enumerate(spec.columns):
        if column.kind == "numeric":
            values = inputs.number(at).astype(np.float64)
            if column.column in dates and not len(values := period_starts(values)):
                continue
            edges = np.unique(np.quantile(values, levels, method="nearest"))
            spare = np.linspace(0, 1, len(levels) - len(edges) + 2)
            edges = np.union1d(edges, np.quantile(np.unique(values), spare, method="nearest"))
            edges = edges[np.diff(edges, prepend=-np.inf) > _NARROWEST]
            if len(edges) > 2:
                bins[at] = edges.tolist()
    return bins


class Embedded(nn.Module):
    """Replaces each input that has bins by its embedding, and passes the others on."""

    numeric: Tensor
    others: Tensor

    def __init__(self, n_features: int, bins: Bins) -> None:
        super().__init__()
        others = [at for at in range(n_features) if at not in bins]
        self.widths = [_WIDTH] * len(bins) + [1] * len(others)
        self.register_buffer("numeric", torch.tensor(list(bins), dtype=torch.long))
        self.register_buffer("others", torch.tensor(others, dtype=torch.long))
        self.embeddings = None
        if bins:
            from rtdl_num_embeddings import PiecewiseLinearEmbeddings  # It loads scikit-learn.

            edges = [torch.tensor(values) for values in bins.values()]
            self.embeddings = PiecewiseLinearEmbeddings(
                edges, _WIDTH, activation=False, version="B"
            )

    def forward(self, inputs: Tensor) -> Tensor:
        if self.embeddings is None:
            return inputs
        embedded = self.embeddings(inputs[:, self.numeric]).flatten(1)
        return torch.cat([embedded, inputs[:, self.others]], dim=1)


def perceptron(spec: Spec, bins: Bins, hidden: list[int], dropout: float) -> nn.Module:
    embedded = Embedded(spec.n_features, bins)
    layers: list[nn.Module] = [embedded] if bins else []
    for width_in, width_out in pairwise([sum(embedded.widths), *hidden]):
        # In this order both can work in place, and the result is the same as in the usual one.
        dropped = Dropout(dropout, inplace=True)
        layers += [nn.Linear(width_in, width_out), dropped, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.Linear(hidden[-1], spec.n_outputs))


def users_network(spec: Spec, function: str, params: dict[str, Any]) -> nn.Module:
    build = function_at(function)
    try:
        inspect.signature(build).bind(spec, **params)
    except TypeError as error:
        raise HeldoutError(
            f"{function} can't be called with spec and the params {list(params)}: "
            f"{error}. Make them agree."
        ) from None
    network = build(spec, **params)
    if not isinstance(network, nn.Module):
        raise HeldoutError(
            f"{function} returned a {type(network).__name__}. Return a torch.nn.Module."
        )
    return network

"""Building a perceptron, or a user's own network."""

import inspect
from itertools import pairwise
from typing import Any

from torch import nn

from heldout.errors import HeldoutError
from heldout.models import Spec
from heldout.models.network.layers import Bins, Dropout, Embedded
from heldout.user_code import function_at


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

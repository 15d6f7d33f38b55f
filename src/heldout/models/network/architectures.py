"""Building a perceptron, or a user's own network."""

import inspect
from itertools import pairwise

from torch import nn

from heldout.errors import HeldoutError
from heldout.models import Spec
from heldout.models.network.kinds import Mlp, Torch
from heldout.models.network.layers import Bins, Dropout, Embedded
from heldout.user_code import function_at


def perceptron(model: Mlp, spec: Spec, bins: Bins) -> nn.Module:
    embedded = Embedded(spec.n_features, bins)
    layers: list[nn.Module] = [embedded] if bins else []
    for width_in, width_out in pairwise([sum(embedded.widths), *model.hidden]):
        # In this order both can work in place, and the result is the same as in the usual one.
        dropout = Dropout(model.dropout, inplace=True)
        layers += [nn.Linear(width_in, width_out), dropout, nn.ReLU(inplace=True)]
    return nn.Sequential(*layers, nn.Linear(model.hidden[-1], spec.n_outputs))


def users_network(model: Torch, spec: Spec) -> nn.Module:
    build = function_at(model.build)
    try:
        inspect.signature(build).bind(spec, **model.params)
    except TypeError as error:
        raise HeldoutError(
            f"{model.build} can't be called with spec and the params {list(model.params)}: "
            f"{error}. Make them agree."
        ) from None
    network = build(spec, **model.params)
    if not isinstance(network, nn.Module):
        raise HeldoutError(
            f"{model.build} returned a {type(network).__name__}. Return a torch.nn.Module."
        )
    return network

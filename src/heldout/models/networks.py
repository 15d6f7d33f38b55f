"""The built-in networks. Each maps inputs (N, n_features) to logits or values (N, n_outputs)."""

from itertools import pairwise

from torch import nn

from heldout.config.models import Linear, Mlp, Model


def build_network(model: Model, n_features: int, n_outputs: int) -> nn.Module:
    match model:
        case Linear():
            return nn.Linear(n_features, n_outputs)
        case Mlp(hidden=hidden, dropout=dropout):
            layers: list[nn.Module] = []
            for width_in, width_out in pairwise([n_features, *hidden]):
                layers += [nn.Linear(width_in, width_out), nn.ReLU(), nn.Dropout(dropout)]
            return nn.Sequential(*layers, nn.Linear(hidden[-1], n_outputs))

"""Dropout whose masks are cheap on a CPU."""

import torch
from torch import Tensor, nn

_LEVELS = 2**16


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

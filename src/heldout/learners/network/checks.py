"""What a user's network is checked for, before and after its training."""

import logging
import math

import torch
from torch import Tensor, nn

from heldout.errors import HeldoutError
from heldout.learners.network.batches import Batch
from heldout.learners.network.checkpoints import Blueprint

log = logging.getLogger(__name__)


def check_outputs(network: nn.Module, batch: Batch, blueprint: Blueprint) -> None:
    # Not in inference mode: lazy layers make their weights in this first call.
    with torch.no_grad():
        outputs = network.eval()(batch[0])
    wanted = len(batch[1]), blueprint.spec.n_outputs
    if not isinstance(outputs, Tensor) or outputs.shape != wanted:
        is_tensor = isinstance(outputs, Tensor)
        found = f"shape {tuple(outputs.shape)}" if is_tensor else f"a {type(outputs).__name__}"
        raise HeldoutError(
            f"The network returned {found} for {wanted[0]} rows, where a tensor of shape {wanted} "
            "belongs. Return logits or values of shape (rows, spec.n_outputs)."
        )


def check_reloaded(reloaded: float, best: float) -> None:
    if not math.isclose(reloaded, best, rel_tol=1e-4, abs_tol=1e-7):
        log.warning(
            "Built again and given its best weights, your network has another validation loss "
            "than in training, and predictions come from that copy. Keep all state in parameters "
            "or buffers, and draw no random numbers outside training."
        )

"""A network's survival loss. Each row has its own, so the batch size changes nothing."""

from torch import Tensor, nn

_LARGEST_LOG = 8.0


class HazardLoss(nn.Module):
    """Outputs are log cumulative hazards at the horizon, and targets are signed exposures."""

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        # Past any real hazard, go on in a straight line, so that nothing overflows.
        hazards = outputs.clamp(max=_LARGEST_LOG).exp() * (1 + (outputs - _LARGEST_LOG).relu())
        return targets.abs() * hazards - (targets > 0) * outputs

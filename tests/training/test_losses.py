import pytest
import torch

from heldout.training.losses import SummedLoss


class Weighted(torch.nn.Module):
    """It has no `reduction`."""

    def __init__(self, keep):
        super().__init__()
        keep(self, "weight", torch.tensor([1.0, 3.0]))

    def forward(self, outputs, targets):
        assert self.weight.device == outputs.device
        return self.weight * (outputs - targets) ** 2


@pytest.mark.parametrize("device", ["cpu", "meta", pytest.param("cuda", marks=pytest.mark.cuda)])
@pytest.mark.parametrize("keep", [torch.nn.Module.register_buffer, setattr])
def test_a_loss_module_computes_on_the_device_and_the_callers_stays_put(keep, device):
    module, outputs = Weighted(keep), torch.ones(5, 2, device=device)
    summed, _ = SummedLoss(module, torch.device(device))(outputs, outputs * 0)
    assert (summed.device.type, module.weight.device.type) == (device, "cpu")
    assert device == "meta" or summed == 20

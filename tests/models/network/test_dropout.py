import pytest
import torch
from torch import nn

from heldout.models.network.architectures import Dropout, use_cheap_dropout


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5, 0.9])
def test_units_drop_independently_at_the_rate_and_the_mean_is_kept(rate):
    torch.manual_seed(0)
    outputs = Dropout(rate)(torch.ones(200_000, 4))
    dropped = (outputs == 0).double()
    # The four columns come from the four parts of one random number.
    assert dropped.mean(0).tolist() == pytest.approx([rate] * 4, abs=0.004)
    assert (dropped.T.corrcoef() - torch.eye(4)).abs().max() < 0.01
    assert outputs.max() == pytest.approx(1 / (1 - rate), rel=1e-4)


def test_any_shape_gets_its_mask_as_its_gradient_and_follows_the_seed():
    inputs, dropout = torch.ones(7, 5, 3).transpose(0, 2).requires_grad_(), Dropout(0.5)
    torch.manual_seed(1)
    (outputs := dropout(inputs)).sum().backward()
    assert torch.equal(inputs.grad, outputs)
    assert not torch.equal(dropout(inputs), outputs)
    torch.manual_seed(1)
    assert torch.equal(dropout(inputs), outputs)
    assert torch.equal(dropout.eval()(inputs), inputs)


def test_nested_layers_are_replaced_with_their_rates():
    network = nn.Sequential(nn.Sequential(nn.Dropout(0.3)), nn.Dropout(0.2))
    use_cheap_dropout(network)
    assert [layer.p for layer in network.modules() if type(layer) is Dropout] == [0.3, 0.2]

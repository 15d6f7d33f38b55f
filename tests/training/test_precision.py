import copy

import pytest
import torch

from heldout.training import evaluating
from heldout.training.devices import without_tf32

cudnn, matmul = torch.backends.cudnn, torch.backends.cuda.matmul


@pytest.fixture(autouse=True)
def _switches_restored():
    with without_tf32():
        yield


def test_evaluation_turns_tf32_off_and_training_gets_it_back():
    cudnn.allow_tf32 = True
    torch.set_float32_matmul_precision("high")
    with evaluating(torch.nn.Identity()):
        assert (cudnn.allow_tf32, matmul.allow_tf32) == (False, False)
    assert (cudnn.allow_tf32, torch.get_float32_matmul_precision()) == (True, "high")


@pytest.mark.skipif(not hasattr(cudnn, "conv"), reason="this torch has only the older switches")
def test_also_where_the_user_set_the_newer_switches():
    switches = cudnn.conv, cudnn.rnn, matmul
    cudnn.conv.fp32_precision = matmul.fp32_precision = "tf32"
    with evaluating(torch.nn.Identity()):
        assert [switch.fp32_precision for switch in switches] == ["ieee"] * 3
    assert [switch.fp32_precision for switch in switches] == ["tf32", "ieee", "tf32"]


@pytest.mark.cuda
def test_a_convolution_on_a_gpu_is_evaluated_in_full_float32():
    cudnn.allow_tf32 = True
    layer, inputs = torch.nn.Conv2d(64, 64, 3), torch.randn(32, 64, 32, 32)
    exact = copy.deepcopy(layer).double()(inputs.double()).detach()
    with evaluating(layer.cuda()):
        outputs = layer(inputs.cuda())
    torch.testing.assert_close(outputs.cpu().double(), exact, rtol=0, atol=1e-4)

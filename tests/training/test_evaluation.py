"""Contract 4 and 5."""

import math

import pytest
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from heldout.training import evaluate
from heldout.training.losses import SummedLoss

NAN = math.nan


def loss_of(outputs, targets, loss_fn, batch_size):
    loader = DataLoader(TensorDataset(torch.tensor(outputs), torch.tensor(targets)), batch_size)
    return evaluate(nn.Identity(), loader, loss_fn, "cpu")


@pytest.mark.parametrize("batch_size", [1, 2, 3])
def test_a_column_of_outputs_does_not_broadcast_against_a_row_of_targets(batch_size):
    assert loss_of([[1.0], [2.0], [6.0]], [1.0, 2.0, 6.0], nn.MSELoss(), batch_size) == 0


@pytest.mark.parametrize("batch_size", [1, 2, 3, 4])
@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_a_class_weighted_loss_is_the_same_at_every_batch_size(batch_size, reduction):
    logits = torch.tensor([[0.9, 0.1]] * 2 + [[0.8, 0.2]] * 2).log().tolist()
    loss_fn = nn.CrossEntropyLoss(torch.tensor([1.0, 4.0]), reduction=reduction)
    assert loss_of(logits, [0, 0, 1, 1], loss_fn, batch_size) == pytest.approx(1.3086, abs=1e-4)
    assert loss_fn.reduction == reduction


@pytest.mark.parametrize("batch_size", [1, 2, 3])
def test_masked_labels_add_to_neither_sum(batch_size):
    outputs, targets = [[1.0, 1.0], [5.0, 5.0], [0.0, 0.0]], [[0.0, NAN], [NAN, NAN], [2.0, 1.0]]
    assert loss_of(outputs, targets, nn.MSELoss(), batch_size) == (1 + 4 + 1) / 3


def test_a_masked_label_leaves_no_nan_in_the_gradient():
    outputs = torch.tensor([[1.0], [2.0]], requires_grad=True)
    summed, _ = SummedLoss(nn.MSELoss(), torch.device("cpu"))(outputs, torch.tensor([NAN, 0.0]))
    summed.backward()
    assert outputs.grad.tolist() == [[0.0], [4.0]]


def test_a_function_returns_unreduced_values():
    assert loss_of([1.0, 2.0, 6.0], [0.0, 0.0, 0.0], lambda o, t: (o - t).abs(), 2) == 3
    with pytest.raises(ValueError, match="one value per target"):
        loss_of([1.0, 2.0], [0.0, 0.0], nn.functional.mse_loss, 2)


def test_other_shapes_are_refused_with_both():
    with pytest.raises(ValueError, match=r"\(2, 2\) and the targets \(2,\)"):
        loss_of([[1.0, 2.0], [3.0, 4.0]], [1.0, 2.0], nn.MSELoss(), 2)


def test_no_labels_at_all_is_an_error():
    with pytest.raises(ValueError, match="no labelled sample"):
        loss_of([1.0], [NAN], nn.MSELoss(), 1)


def test_it_runs_in_eval_and_inference_mode_and_restores_each_layer():
    model = nn.Sequential(nn.BatchNorm1d(1), nn.Dropout(0.9), nn.BatchNorm1d(1))
    model[2].eval()
    seen = []
    model.register_forward_hook(
        lambda module, *_: seen.append((module.training, torch.is_inference_mode_enabled()))
    )
    ones = torch.ones(4, 1)
    assert evaluate(model, [(ones, ones)], nn.MSELoss()) == pytest.approx(0, abs=1e-8)
    assert seen == [(False, True)]
    assert [layer.training for layer in model] == [True, True, False]
    assert model[0].num_batches_tracked == 0

"""Contract 7, and the batches that the loop takes."""

import copy
import math
from functools import partial

import pytest
import torch
from torch import nn

from heldout.early_stopping import EarlyStopping
from heldout.training.batches import Tensors
from heldout.training.loop import Training, fit, repeat
from heldout.training.losses import SummedLoss
from heldout.training.optimizers import Updater


def train(losses, patience=10, rows=9, earlier=None):
    """Train a network with buffers, told these validation losses. Also return each state."""
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3), nn.Linear(3, 1))
    data, states = Tensors(torch.randn(rows, 2), [torch.randn(rows, 1)]), []

    def validate():
        states.append(copy.deepcopy(model.state_dict()))
        return (losses[len(states) - 1],) * 2

    updater = Updater(torch.optim.SGD(model.parameters(), lr=0.1))
    result = Training(model, updater, EarlyStopping(patience, mode="min"), torch.Generator())
    loss = SummedLoss(nn.MSELoss(), torch.device("cpu"))
    run = partial(fit, validate=validate, max_epochs=len(losses))
    if earlier:
        run = partial(repeat, earlier=earlier, average_after=1, after_epoch=lambda training: None)
    run(
        result,
        lambda batch: loss(model(batch[0]), batch[1]),
        batches=lambda shuffler: data.shuffled(4, shuffler),
    )
    return result, states


@pytest.mark.parametrize("patience", [1, 10, None])
@pytest.mark.parametrize("rows", [3, 9])
def test_the_best_state_is_a_copy_with_buffers_whether_or_not_training_stops(patience, rows):
    result, states = train([0.5, 0.3, 0.4], patience, rows)
    torch.testing.assert_close(result.best_state, states[1], rtol=0, atol=0)
    assert not torch.equal(states[1]["1.running_mean"], states[2]["1.running_mean"])


def test_a_second_run_ends_with_the_mean_of_its_later_states():
    first, states = train([0.5, 0.4, 0.3, 0.2])
    second, _ = train([], earlier=first.history)
    for name in ("0.weight", "1.running_var", "2.bias"):
        expected = torch.stack([state[name] for state in states[1:]]).mean(dim=0)
        torch.testing.assert_close(second.best_state[name], expected)


def test_no_epoch_runs_after_the_stop():
    result, _ = train([0.5, 0.3, 0.4, 0.45, 0.35, 0.1], patience=3)
    assert [epoch.epoch for epoch in result.history] == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(("losses", "epoch"), [([math.nan, 0.4], 1), ([0.4, math.nan], 2)])
def test_a_nan_loss_is_an_error_that_names_the_epoch(losses, epoch):
    with pytest.raises(ValueError, match=f"epoch {epoch} is NaN"):
        train(losses)


@pytest.mark.parametrize("rows", range(2, 14))
def test_an_epoch_has_every_row_once_and_no_batch_of_one(rows):
    data = Tensors(torch.arange(rows), [torch.arange(rows)])
    batches = list(data.shuffled(4, torch.Generator().manual_seed(rows)))
    assert sorted(torch.cat([inputs for inputs, _ in batches]).tolist()) == list(range(rows))
    assert all(torch.equal(*batch) and 2 <= len(batch[0]) <= 5 for batch in batches)

"""Every public function refuses a wrong argument with HeldoutError."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import torch

from heldout.early_stopping import EarlyStopping
from heldout.ensemble import ensemble_predictions
from heldout.errors import HeldoutError
from heldout.metrics import binary_metrics, bootstrap_intervals, delong_test
from heldout.training import evaluate

LABELS, SCORES, TABLE = [0, 1, 0, 1], [0.1, 0.6, 0.4, 0.9], {"a": 0.5}
MODEL, BATCHES, LOSS = torch.nn.Identity(), [(torch.ones(2, 1), torch.ones(2))], torch.nn.MSELoss()
WRONG = {
    "text": "much",
    "object": object(),
    "array": np.array([[1, 2], [3, -4]]),
    "too large for a float": -(10**1000),
    "too large to print": -(10**5000),
}
CALLS = {
    "patience": lambda x: EarlyStopping(patience=x),
    "min_delta": lambda x: EarlyStopping(min_delta=x),
    "mode": lambda x: EarlyStopping(mode=x),
    "score": lambda x: EarlyStopping()(x, 1),
    "epoch": lambda x: EarlyStopping()(0.5, x),
    "table": lambda x: ensemble_predictions(x),
    "table 1": lambda x: ensemble_predictions([{"a": x}]),
    "table 2": lambda x: ensemble_predictions(
        [TABLE, pd.DataFrame({"sample_id": ["a"], "probability": pd.Series([x], dtype=object)})]
    ),
    "weight": lambda x: ensemble_predictions([TABLE, TABLE], [x, 1]),
    "labels": lambda x: binary_metrics([x, 1, 0, 1], SCORES),
    "scores": lambda x: binary_metrics(LABELS, [x, 0, 0, 0]),
    "threshold": lambda x: binary_metrics(LABELS, SCORES, x),
    "kind": lambda x: binary_metrics(LABELS, SCORES, kind=x),
    "resamples": lambda x: bootstrap_intervals(LABELS, SCORES, resamples=x),
    "seed": lambda x: bootstrap_intervals(LABELS, SCORES, resamples=5, seed=x),
    "groups": lambda x: bootstrap_intervals(LABELS, SCORES, resamples=5, groups=[[x], 1, 2, 3]),
    "scores_b": lambda x: delong_test(LABELS, SCORES, [x, 0, 0, 0]),
    "model": lambda x: evaluate(x, BATCHES, LOSS),
    "loader|batch": lambda x: evaluate(MODEL, x, LOSS),
    "loss_fn": lambda x: evaluate(MODEL, BATCHES, x),
    "loss returned": lambda x: evaluate(MODEL, BATCHES, lambda outputs, targets: x),
    "device": lambda x: evaluate(MODEL, BATCHES, LOSS, x),
}


@pytest.mark.parametrize("argument", CALLS)
def test_a_wrong_argument_is_named(argument):
    for value in WRONG.values():
        with pytest.raises(HeldoutError, match=argument):
            CALLS[argument](value)


@pytest.mark.parametrize("argument", ["min_delta", "score", "weight", "table 1", "resamples"])
def test_a_huge_positive_number_is_refused(argument):
    with pytest.raises(HeldoutError, match=argument):
        CALLS[argument](10**1000)


@pytest.mark.parametrize(
    "quarter", [np.float32(0.25), Fraction(1, 4), Decimal("0.25"), torch.tensor(0.25)]
)
def test_any_kind_of_number_serves(quarter):
    stopper = EarlyStopping(patience=10**1000, min_delta=quarter)
    for epoch, score in enumerate([quarter, "0.5", 0.75], start=1):
        stopper(score, epoch)
    assert (stopper.best_epoch, stopper.best_score) == (3, 0.75)
    assert ensemble_predictions([{"a": quarter}, {"a": 0.75}], [quarter, 0.25]) == {"a": 0.5}

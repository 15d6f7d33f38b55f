import math

import numpy as np
import pytest

from heldout.early_stopping import EarlyStopping


def observe(stopper, scores):
    return [stopper(score, epoch) for epoch, score in enumerate(scores, start=1)]


def test_an_equal_score_is_no_improvement():
    stopper = EarlyStopping(patience=2)
    assert observe(stopper, [0.60, 0.64, 0.63, 0.64]) == [False, False, False, True]
    assert (stopper.best_epoch, stopper.best_score, stopper.bad_epochs) == (2, 0.64, 2)


def test_min_delta_is_measured_from_the_best_score():
    stopper = EarlyStopping(patience=5, min_delta=0.25, mode="min")
    observe(stopper, [1.0, 0.875, 0.75, 0.625])
    assert (stopper.best_epoch, stopper.bad_epochs) == (4, 0)


def test_patience_counts_observations_not_epochs():
    stopper = EarlyStopping(patience=2)
    assert [stopper(1, 10), stopper(0, 20), stopper(0, 30)] == [False, False, True]


def test_it_stays_stopped_until_reset():
    stopper = EarlyStopping(patience=1)
    assert observe(stopper, [0.5, 0.4, 0.9]) == [False, True, True]
    assert stopper.best_epoch == 1
    stopper.reset()
    assert vars(stopper) == vars(EarlyStopping(patience=1))


@pytest.mark.parametrize(
    ("score", "epoch"), [(math.nan, 3), (math.inf, 3), (0.9, 2), (0.9, 1), (0.9, 2.5)]
)
def test_a_rejected_observation_names_its_epoch_and_changes_nothing(score, epoch):
    stopper = EarlyStopping()
    observe(stopper, [0.5, 0.4])
    before = dict(vars(stopper))
    with pytest.raises(ValueError, match=f"epoch {epoch}"):
        stopper(score, epoch)
    assert vars(stopper) == before


@pytest.mark.parametrize("given", [{"patience": 0}, {"min_delta": -1}, {"mode": "maximum"}])
def test_bad_settings_are_named(given):
    with pytest.raises(ValueError, match=next(iter(given))):
        EarlyStopping(**given)


@pytest.mark.parametrize("seed", range(20))
def test_it_stops_patience_epochs_after_the_first_best_so_far(seed):
    scores = np.random.default_rng(seed).integers(0, 12, 40)
    stop = next(n for n in range(1, 41) if n - (scores[:n].argmax() + 1) == 3)
    stopper = EarlyStopping(patience=3)
    assert observe(stopper, scores).index(True) + 1 == stop
    assert stopper.best_epoch == scores[:stop].argmax() + 1
    assert type(stopper.best_score) is float

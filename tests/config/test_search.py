"""A model's `search`."""

import numpy as np
import pytest

from heldout.config.file import load_config
from heldout.config.search import Distribution, draws
from heldout.errors import HeldoutError

SPACE = {"train.lr": {"log": [1e-4, 1e-2]}, "dropout": {"uniform": [0, 0.4]}}


def trials(search, **keys):
    data = {"path": "t.csv", "target": "y", "task": "binary"}
    config = load_config(
        {"data": data, "models": {"net": {"kind": "mlp", "search": search} | keys}}
    )
    return {name: config.model(name) for name in config.candidates("net")}


def test_trial_0_is_the_model_itself_and_more_trials_keep_the_earlier_ones():
    few, more = (trials({"trials": count, "space": SPACE}, dropout=0.7) for count in (4, 21))
    assert list(few) == [f"net/trial-{number}" for number in range(4)]
    assert (few["net/trial-0"].dropout, few["net/trial-0"].train.lr) == (0.7, 0.001)
    assert all(more[name] == few[name] for name in few)
    assert len({(model.dropout, model.train.lr) for model in more.values()}) == 21


def test_the_sequence_is_pinned_since_another_would_retrain_and_count_as_a_look():
    found = trials({"trials": 3, "space": SPACE})
    assert [(model.dropout, model.train.lr) for model in found.values()][1:] == [
        (0.164, 0.00848),
        (0.289, 0.000164),
    ]


def test_a_kinds_own_space_leaves_out_the_keys_that_are_given():
    found = trials(6, dropout=0.25).values()
    assert {model.dropout for model in found} == {0.25}
    assert len({model.train.lr for model in found}) == 6


def test_the_recorded_config_has_the_same_trials():
    data = {"path": "t.csv", "target": "y", "task": "binary"}
    config = load_config({"data": data, "models": {"net": {"kind": "mlp", "search": 4}}})
    recorded = load_config(config.resolved())
    assert [model.settings() for model in recorded.all_candidates().values()] == [
        model.settings() for model in config.all_candidates().values()
    ]


def test_draws_fill_each_distribution_evenly():
    space = {
        "log": Distribution(log=(1e-4, 1)),
        "whole": Distribution(integer=(1, 4)),
        "doubling": Distribution(log_integer=(1, 15)),
        "word": Distribution(choice=["a", "b"]),
    }
    found = list(draws(space, 64))
    powers = np.floor(np.log10([point["log"] for point in found]))
    doublings = np.floor(np.log2([point["doubling"] for point in found]))
    for values in (powers, doublings, [point["whole"] for point in found]):
        assert np.unique(values, return_counts=True)[1].tolist() == [16] * 4
    assert sum(point["word"] == "a" for point in found) == 32


@pytest.mark.parametrize(
    ("space", "words"),
    [
        ({"dropuot": {"uniform": [0, 0.4]}}, "Did you mean 'dropout'"),
        ({"dropout": {"uniform": [0, 1.0]}}, "less than 1"),
        ({"dropout": {"uniform": [0.4, 0.1]}}, "Give the lower one first"),
        ({"train.lr": {"log": [0, 0.1]}}, "needs both above 0"),
        ({"train.lr": {"loguniform": [0.01, 0.1]}}, "unknown key 'loguniform'"),
        ({"train.lr": {"log": [0.01, 0.1], "choice": [1]}}, "exactly one of"),
        ({"train.batch_size": {"log": [16, 256]}}, "use `integer` or `log_integer`"),
        ({"dropout": [0.1, 0.3]}, "say how to draw"),
        ({"kind": {"choice": ["mlp"]}}, "kind can't be varied"),
    ],
)
def test_a_wrong_key_or_bound_is_refused_with_the_config(space, words):
    with pytest.raises(HeldoutError, match=words):
        trials({"trials": 3, "space": space})


def test_a_search_and_a_grid_do_not_combine():
    with pytest.raises(HeldoutError, match="grid and search don't combine"):
        trials(3, grid={"dropout": [0.1]})

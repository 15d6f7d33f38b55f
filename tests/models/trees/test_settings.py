"""The trees' keys, `params` and spaces, which are all checked before any job."""

import pytest

from heldout.config.grids import candidates_of
from heldout.config.kinds import of_its_kind
from heldout.core.task import task_for
from tests.support.predictions import BINARY


@pytest.mark.parametrize(
    ("kind", "params", "message"),
    [
        ("lightgbm", {"lambda_ll": 1}, "no parameter 'lambda_ll'. Did you mean 'lambda_l"),
        ("lightgbm", {"reg_lambda": 1}, "use the key l2"),
        ("lightgbm", {"n_estimators": 9}, "use the key rounds"),
        ("lightgbm", {"random_state": 9}, "from `seeds`"),
        ("lightgbm", {"loss": "l1"}, "the loss follows from the task"),
        ("lightgbm", {"mc": [1, 0]}, "by position"),
        ("lightgbm", {"reg_alpha": 1, "lambda_l1": 2}, "Give it once"),
        ("catboost", {"random_strenght": 1}, "Did you mean 'random_strength'"),
        ("catboost", {"max_depth": 3}, "use the key depth"),
        ("catboost", {"train_dir": "x"}, "no files"),
        ("forest", {"max_dept": 3}, "Did you mean 'max_depth'"),
        ("forest", {"n_jobs": 3}, "resources.threads"),
        ("forest", {"criterion": "absolute_error"}, "the loss follows from the task"),
    ],
)
def test_a_wrong_parameter_is_refused(kind, params, message):
    with pytest.raises(ValueError, match=message):
        of_its_kind({"kind": kind, "params": params})


def test_a_misspelt_parameter_in_a_space_is_refused():
    search = {"trials": 2, "space": {"params.lambda_ll": {"log": [0.1, 1]}}}
    with pytest.raises(ValueError, match="no parameter 'lambda_ll'"):
        candidates_of(of_its_kind({"kind": "lightgbm", "search": search}))


@pytest.mark.parametrize("kind", ["lightgbm", "catboost", "forest", "linear", "mlp", "tabm"])
def test_a_built_in_space_gives_trials_that_a_methods_section_tells_apart(kind):
    trials = [
        each.model for each in candidates_of(of_its_kind({"kind": kind, "search": 9})).values()
    ]
    assert (
        len({(model.describe(BINARY), model.describe_training(BINARY, {})) for model in trials})
        == 9
    )


def test_a_log_scale_is_refused_for_classes():
    with pytest.raises(ValueError, match="log is for regression"):
        of_its_kind({"kind": "forest", "target_scale": "log"}).check_task(task_for("binary"))


def test_class_weights_are_noticed_under_an_alias():
    assert of_its_kind({"kind": "lightgbm", "params": {"unbalance": True}}).has_class_weights

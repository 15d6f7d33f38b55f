"""A kind of model says which tasks it supports, and the config refuses the others."""

import pytest

from heldout.config.kinds import KINDS, class_of, of_its_kind, require_support
from heldout.config.study import Config

NETWORKS = {"linear", "mlp", "tabm", "torch", "finetune"}


def test_a_new_task_is_for_networks_and_imported_predictions_until_a_kind_names_it():
    assert {kind for kind in KINDS if class_of(kind).supports("new")} == {*NETWORKS, "predictions"}
    with pytest.raises(ValueError, match=r"glm doesn't support a new task.* mlp"):
        require_support(of_its_kind({"kind": "glm"}), "new")


@pytest.mark.parametrize(
    ("model", "data"),
    [
        ({"kind": "column", "column": "score"}, {"task": "multiclass"}),
        ({"kind": "sklearn", "estimator": "a.B"}, {"task": "survival", "event": "e", "horizon": 1}),
    ],
)
def test_an_unsupported_pair_is_refused_with_the_kinds_that_would_do(model, data):
    with pytest.raises(ValueError, match=r"models.mine: .* doesn't support .* glm.* predictions"):
        Config(data={"path": "t", "target": "y", **data}, models={"mine": model})

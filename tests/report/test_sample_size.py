from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from heldout.report.sections.sample_size import size_sentence, size_verdict
from tests.support.glms import Fit
from tests.support.reports import made_up

GLM = {"kind": "glm"}


@pytest.mark.parametrize(
    ("size", "models", "answer"),
    [
        (400, {"a": GLM}, "Yes."),
        (400, {"a": GLM, "b": {"kind": "lightgbm"}}, "Enough for a regression."),
        (400, {"a": GLM, "b": {"kind": "lightgbm", "ensemble": False}}, "Yes."),
        # With its validation rows, it would have enough.
        (200, {"a": GLM}, "No."),
    ],
)
def test_a_yes_holds_for_the_models_and_the_rows_that_trained_them(size, models, answer, tmp_path):
    assert size_verdict(made_up(tmp_path, size=size, models=models)).answer == answer


def test_a_refit_learns_from_the_validation_rows_too(tmp_path):
    evidence = made_up(tmp_path, size=200, models={"a": GLM}, split={"refit": True})
    assert "trained on 400" in size_sentence(evidence)


@pytest.mark.parametrize(
    ("keys", "count"), [({}, 6), ({"knots": 7}, 9), ({"grid": {"knots": [3, 5]}}, 7)]
)
def test_a_spline_has_two_more_terms_than_a_line_for_four_knots(keys, count, tmp_path):
    evidence = made_up(tmp_path)
    models = {"models": {"a": GLM | {"splines": ["site"]} | keys}}
    config = evidence.config.model_validate({"data": evidence.config.data} | models)
    evidence = replace(evidence, config=config, columns={"site": "numeric"})
    assert f"with {count} parameters" in size_sentence(evidence)


def test_a_fitted_glm_is_counted_by_its_coefficients(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=["u", "v", "w"])
    found = Fit(table.assign(y=np.arange(200) % 2), splines=["u", "v"])
    evidence = replace(made_up(tmp_path, models={"a": GLM}), glms={"a": found.stored})
    assert "with 7 parameters" in size_sentence(evidence)

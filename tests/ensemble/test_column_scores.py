"""An existing score as a model."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score

from heldout.config.data import Dialect
from heldout.config.split import Split
from heldout.config.stages import ScoringAColumn
from heldout.errors import HeldoutError
from heldout.models.column import column_predictions
from heldout.splits.methods import make_split
from tests.support.samples import samples_of

RANDOM = np.random.default_rng(0)
POINTS = RANDOM.integers(1, 6, 2000)
RISK = 1 / (1 + np.exp(3 - POINTS))
Y = (RANDOM.random(2000) < RISK).astype(int)


@pytest.fixture
def predict(tmp_path):
    def predict(score, y=Y, task="binary", weights=None, **keys):
        """Return the test rows' predictions, and the training and test rows. `s` is no feature."""
        columns, data = {"x": range(2000), "s": score, "y": y}, {}
        if weights is not None:
            columns["w"], data["weight"] = weights, "w"
        samples = samples_of(columns, features=["x"], task=task, **data)
        assignment = make_split(samples, Split())
        samples.save(tmp_path / "samples", {})
        assignment.save(tmp_path / "assignment", {})
        settings = ScoringAColumn(model={"kind": "column", "column": "S"} | keys, dialect=Dialect())
        order = np.asarray(samples.table["x"]).astype(int)
        predictions = column_predictions(
            settings,
            lambda name: [tmp_path / ("assignment" if "ass" in name else "samples")],
            "test",
        )
        return predictions, order[assignment.rows("train")], order[assignment.rows("test")]

    return predict


def test_a_probability_is_scored_as_it_is(predict):
    predictions, _, test = predict(RISK**2)
    np.testing.assert_allclose(predictions.values[:, 0], RISK[test] ** 2)


@pytest.mark.parametrize(
    ("score", "keys"),
    [(POINTS, {}), (POINTS > 3, {}), (POINTS / 10, {"as_is": False}), (-POINTS, {"reverse": True})],
    ids=["points", "flag", "no probability", "reversed"],
)
def test_any_other_score_is_mapped_to_risks_on_the_training_rows(predict, score, keys):
    score = 1.0 * score
    predictions, train, test = predict(score, **keys)
    reference = LogisticRegression(C=1e9).fit(score[train, None], Y[train])
    # Platt's targets stop just short of 0 and 1.
    expected = reference.predict_proba(score[test, None])[:, 1]
    np.testing.assert_allclose(predictions.values[:, 0], expected, atol=0.003)


def test_a_score_that_falls_keeps_its_ranking_and_gets_a_warning(predict, caplog):
    predictions, _, test = predict(-POINTS)
    auc = roc_auc_score(Y[test], predictions.scores[:, 0])
    assert auc == roc_auc_score(Y[test], -POINTS[test]) < 0.3
    assert "change `reverse`" in caplog.text


def test_for_regression_it_is_taken_as_it_is_or_put_on_a_line(predict):
    y = 10 * POINTS + np.random.default_rng(1).normal(size=2000)
    predictions, train, test = predict(POINTS, y, "regression")
    np.testing.assert_array_equal(predictions.values[:, 0], POINTS[test])
    expected = LinearRegression().fit(POINTS[train, None], y[train]).predict(POINTS[test, None])
    np.testing.assert_allclose(
        predict(POINTS, y, "regression", as_is=False)[0].values[:, 0], expected
    )


@pytest.mark.parametrize("unit", [1, 10])
def test_the_line_and_the_warning_follow_the_weights(predict, caplog, unit):
    """The score rises with the target in a few heavy rows, and falls in the others."""
    is_heavy = np.arange(2000) % 4 == 0
    y, weights = np.where(is_heavy, POINTS, 6 - POINTS) + 0.1 * Y, 1 + 19 * is_heavy
    found, train, test = predict(POINTS, y, "regression", unit * weights, as_is=False)
    line = LinearRegression().fit(POINTS[train, None], y[train], weights[train])
    np.testing.assert_allclose(found.values[:, 0], line.predict(POINTS[test, None]))
    assert "wrong way" not in caplog.text
    predict(POINTS, y, "regression", unit * weights, as_is=False, reverse=True)
    assert "wrong way" in caplog.text


@pytest.mark.parametrize(
    ("score", "keys", "words"),
    [
        (np.where(np.arange(2000) < 3, np.nan, POINTS), {}, "is blank in 3 of the 2,000 rows"),
        (np.where(POINTS > 3, "high", "low"), {}, "A score must be a number"),
        (POINTS, {"column": "y"}, "is the target itself"),
        (POINTS, {"column": "score"}, "has no column 'score'"),
    ],
)
def test_a_column_that_is_no_score_is_refused(predict, score, keys, words):
    with pytest.raises(HeldoutError, match=words):
        predict(score, **keys)

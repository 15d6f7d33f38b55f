import pytest

from tests.support.predictions import REGRESSION, predicted, score, tied


@pytest.mark.parametrize("labels", [[1, 2, 6], [4]])
def test_a_column_of_perfect_predictions_has_no_error(labels):
    assert score(labels, predicted(labels, REGRESSION)).metrics["mse"] == 0


def test_equal_labels_have_no_r2_and_no_rank_correlation():
    found = score([0.1] * 7, predicted(range(7), REGRESSION))
    assert (found.metrics["r2"], found.metrics["spearman"]) == (None, None)
    assert "all equal" in found.undefined["r2"]


def test_a_constant_prediction_has_an_r2_but_no_rank_correlation():
    found = score([1, 2, 6], predicted([3, 3, 3], REGRESSION)).metrics
    assert (found["r2"], found["spearman"]) == (pytest.approx(0), None)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e12), (1e-12, 0)])
def test_r2_does_not_depend_on_the_units(scale, offset):
    labels, predictions = tied("regression", 0)
    moved = predicted(predictions.values * scale + offset, REGRESSION)
    expected = score(labels, predictions).metrics["r2"]
    assert score(labels * scale + offset, moved).metrics["r2"] == pytest.approx(expected, abs=1e-9)

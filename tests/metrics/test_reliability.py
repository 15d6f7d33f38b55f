import numpy as np
import pytest

from heldout.metrics.calibration import bins_of
from tests.support.predictions import CALIBRATION, from_logits, predicted, score, tied
from tests.support.reference import calibration


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("stretch", "shift"), [(1, 0), (4, 2), (-0.2, -5)])
def test_slope_and_intercept_agree_with_an_unpenalised_logistic_fit(seed, stretch, shift):
    labels, predictions = tied("binary", seed)
    skewed = from_logits(stretch * predictions.linked() + shift)
    expected = calibration(labels, skewed.values[:, 0])
    assert score(labels, skewed, CALIBRATION).metrics == pytest.approx(expected, rel=0, abs=1e-9)


def test_a_bin_holds_its_lower_edge_and_the_last_holds_one():
    assert bins_of(np.arange(16) / 15).tolist() == [*range(15), 14]


@pytest.mark.parametrize("scores", [[0.1, 0.2, 0.8, 0.9], [0.1, 0.5, 0.5, 0.9], [0.3] * 4])
def test_classes_that_do_not_overlap_have_no_slope(scores):
    found = score([0, 0, 1, 1], predicted(scores), CALIBRATION)
    assert list(found.undefined) == ["calibration_slope"]
    assert found.metrics["calibration_slope"] is None


def test_an_intercept_that_only_rounding_would_place_is_undefined():
    found = score([0, 0, 1, 1], from_logits([-30, -31, 30, 32]), CALIBRATION)
    assert found.metrics["calibration_intercept"] is None
    assert "about 0 or 1" in found.undefined["calibration_intercept"]

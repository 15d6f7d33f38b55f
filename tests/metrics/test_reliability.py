import numpy as np
import pytest
from scipy.special import expit

from heldout.metrics.calibration import Recalibration, bins_of
from tests.support.predictions import CALIBRATION, from_logits, predicted, score, tied
from tests.support.reference import calibration, logistic_fit


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("stretch", "shift"), [(1, 0), (4, 2), (-0.2, -5)])
def test_slope_and_intercept_agree_with_an_unpenalised_logistic_fit(seed, stretch, shift):
    labels, predictions = tied("binary", seed)
    skewed = from_logits(stretch * predictions.linked() + shift)
    expected = calibration(labels, skewed.values[:, 0])
    assert score(labels, skewed, CALIBRATION).metrics == pytest.approx(expected, rel=0, abs=1e-9)


@pytest.mark.parametrize(
    ("rows", "spread", "slope", "shift"),
    [(600, 1, 1, 0), (600, 2, 0.5, -3), (2000, 3, 2, 1), (150, 0.2, 1, -3.5), (300, 0.01, 50, 0)],
)
def test_resamples_get_the_line_of_all_their_rows_from_a_few_points(rows, spread, slope, shift):
    random = np.random.default_rng(rows)
    x = random.normal(0, spread, rows)
    y = random.random(rows) < expit(shift + slope * x)
    counts = random.multinomial(rows, np.full(rows, 1 / rows), 40).astype(float)
    recalibration = Recalibration(y, x)
    assert len(recalibration._few_points.x) <= rows / 2
    found = recalibration.measure(counts)
    for weights, its_slope, intercept in zip(counts, *found.values(), strict=True):
        if weights @ y > 1:
            assert its_slope == pytest.approx(logistic_fit(x, y, weights)[1], rel=1e-7, abs=1e-7)
            assert weights @ expit(intercept + x) == pytest.approx(weights @ y, rel=1e-8)


def test_a_resample_too_steep_for_the_few_points_is_fitted_on_its_rows():
    random = np.random.default_rng(0)
    x, is_sharp = random.normal(size=1000), np.arange(1000) < 300
    y = random.random(1000) < expit(np.where(is_sharp, 12, 0) * x)
    counts = np.array([is_sharp, ~is_sharp], float)
    slopes = Recalibration(y, x).measure(counts)["calibration_slope"]
    assert slopes == pytest.approx([logistic_fit(x, y, its)[1] for its in counts], abs=1e-8)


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

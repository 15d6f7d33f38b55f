import numpy as np
import pytest
from scipy.special import ndtr, ndtri
from sklearn.metrics import roc_curve
from statsmodels.nonparametric.smoothers_lowess import lowess

from heldout.core.outcome import Outcome
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.curves import Roc, bands_of, curves_of, traced
from tests.support.predictions import from_logits, predicted, tied


def test_net_benefit_equals_that_of_dcurves():
    """From dcurves 1.1.7, which can't be installed beside pandas 3."""
    expected = {1: 0.419191919192, 10: 0.372222222222, 25: 0.283333333333, 33: 0.221268656716}
    expected |= {50: 0.075, 75: 0, 90: -0.0375, 99: 0}
    labels, predictions = tied("binary", 0)
    curve = curves_of(Outcome(labels), predictions)["net_benefit"]
    assert {at: curve["model"][at - 1] for at in expected} == pytest.approx(expected, abs=1e-11)
    assert [curve["treat_all"][at - 1] for at in (25, 75)] == pytest.approx([0.233333333333, -1.3])


@pytest.mark.parametrize("seed", range(3))
def test_the_calibration_curve_is_lowess(seed):
    random = np.random.default_rng(seed)
    risks = random.beta(1, 2, 300)
    labels = 1.0 * (random.random(300) < risks**1.5)
    curve = curves_of(Outcome(labels), predicted(risks))["calibration"]
    expected = lowess(labels, risks, frac=2 / 3, it=0, xvals=np.array(curve["predicted"]))
    assert curve["observed"] == pytest.approx(expected.clip(0, 1), abs=2e-3)


@pytest.mark.parametrize("risks", [[0.3], [0.1, 0.9], [0, 0, 0, 0, 0, 1]])
def test_few_distinct_risks_give_their_own_proportions(risks):
    risks = np.resize(risks, 60)
    labels = 1.0 * (np.random.default_rng(0).random(60) < 0.5)
    observed = curves_of(Outcome(labels), predicted(risks))["calibration"]["observed"]
    ends = [labels[risks == end].mean() for end in (risks.min(), risks.max())]
    assert [observed[0], observed[-1]] == pytest.approx(ends)
    assert np.isfinite(observed).all()


def test_the_traced_roc_curve_is_scikit_learns():
    labels, predictions = tied("binary", 1)
    trace = Roc(labels == 1, predictions.values[:, 0])
    fpr, tpr, _ = roc_curve(labels, predictions.values)
    assert traced(trace, np.ones(len(labels))) == pytest.approx(np.interp(trace.x, fpr, tpr))


@pytest.mark.parametrize("copies", [1, 3])
def test_the_bands_cover_the_true_curves_even_if_each_row_is_there_three_times(copies):
    """The classes' scores are normal and 1.5 apart, so every curve is known."""
    random, hits = np.random.default_rng(0), {"roc": [], "calibration": [], "net_benefit": []}
    truth = {
        "roc": lambda x: ndtr(1.5 + ndtri(x)),
        "calibration": lambda x: x,
        "net_benefit": lambda x: (
            (ndtr(0.75 - (cut := np.log(x / (1 - x)) / 1.5)) - ndtr(-0.75 - cut) * x / (1 - x)) / 2
        ),
    }
    rows = np.repeat(np.arange(150), copies)
    for _ in range(60):
        labels = 1.0 * (random.random(150) < 0.5)
        logits = 1.5 * (1.5 * labels - 0.75 + random.normal(size=150))
        bands = bands_of(Outcome(labels[rows]), from_logits(logits[rows]), Bootstrap(rows, 60))
        assert (np.diff(bands["roc"]["low"]) >= 0).all()
        assert bands["roc"]["low"][-1] == 1
        for name, band in bands.items():
            x, low, high = (np.array(its)[5:-5] for its in band.values())
            hits[name].append(np.mean((low <= truth[name](x)) & (truth[name](x) <= high)))
    assert {name: np.mean(its) for name, its in hits.items()} == pytest.approx(
        dict.fromkeys(hits, 0.95), abs=0.035
    )

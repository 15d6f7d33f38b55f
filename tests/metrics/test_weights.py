"""Sample weights, costs, and the metrics at a cut of the ranking."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics

from heldout.core.added_metrics import Added, Cut
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.ensemble.calibration import fit_calibration
from heldout.ensemble.threshold import choose_threshold
from heldout.ensemble.weights import stacked_weights
from heldout.metrics.across_splits import Design, score_across
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.curves import curves_of
from tests.support.predictions import BINARY, from_logits, predicted, score, tied
from tests.support.properties import seeded

CUTS = [f"{it}_in_top_15%" for it in ("precision", "recall", "lift")]
CUTS += ["sensitivity_at_80%_specificity"]
ADDING = BINARY.adding(Added(cuts=CUTS, costs=(1, 7)))
KINDS = ["binary", "multiclass", "regression", "survival", "competing_risks"]
RULES = ["f1", "youden", {"recall": 0.8}, {"costs": {"false_positive": 1, "false_negative": 3}}]


def rows_of(kind, seed, size=80):
    if kind not in ("survival", "competing_risks"):
        labels, predictions = tied(kind, seed, size)
        return Outcome(labels), predicted(
            predictions.values, ADDING
        ) if kind == "binary" else predictions
    random = np.random.default_rng(seed)
    risks = random.integers(2, 16, size) / 20
    times = (3 * random.exponential(size=size) / risks).round()
    events = random.choice(3 if kind == "competing_risks" else 2, size)
    return Outcome(times, events), predicted(risks, task_for(kind, horizon=5.5))


def weighted(outcome, weights):
    return Outcome(outcome.values, outcome.events, weights)


def everything(outcome, predictions, resamples=0):
    names = [metric.name for metric in predictions.task.all_metrics]
    return score(outcome, predictions, names, 0.3, Bootstrap(np.arange(len(outcome)), resamples))


@pytest.mark.parametrize("kind", KINDS)
@seeded
@given(seed=st.integers(0, 10**6))
def test_whole_weights_give_every_metric_of_repeated_rows(kind, seed):
    outcome, predictions = rows_of(kind, seed)
    weights = np.random.default_rng(seed).integers(1, 6, len(outcome))
    if kind == "survival":  # A repeated event is a tie, which Efron's slope treats in its own way.
        weights[outcome.had_event] = 1
    rows = np.repeat(np.arange(len(outcome)), weights)
    found = everything(weighted(outcome, weights), predictions).metrics
    assert found == pytest.approx(
        everything(outcome[rows], predictions.take(rows)).metrics, abs=1e-6
    )


@pytest.mark.parametrize("seed", range(3))
def test_weighted_events_give_the_survival_metrics_of_repeated_ones_but_for_the_slope(seed):
    outcome, predictions = rows_of("survival", seed)
    weights = np.random.default_rng(seed).integers(1, 6, len(outcome))
    rows = np.repeat(np.arange(len(outcome)), weights)
    found = everything(weighted(outcome, weights), predictions).metrics
    expected = everything(outcome[rows], predictions.take(rows)).metrics
    assert found.pop("calibration_slope") == pytest.approx(
        expected.pop("calibration_slope"), abs=0.05
    )
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("factor", [10, 1e-9])
def test_the_scale_of_the_weights_changes_no_score_or_interval(kind, factor):
    outcome, predictions = rows_of(kind, 0)
    weights = np.random.default_rng(0).lognormal(size=len(outcome))
    one, other = (
        everything(weighted(outcome, weights * by), predictions, 50) for by in (1, factor)
    )
    assert other.metrics == pytest.approx(one.metrics, rel=1e-6)
    assert len(one.intervals) >= len(one.metrics) - 1
    for name, interval in one.intervals.items():
        assert other.intervals[name] == pytest.approx(interval, rel=1e-5), name


@pytest.mark.parametrize("kind", KINDS[:3])
@pytest.mark.parametrize("seed", range(3))
def test_weighted_metrics_agree_with_scikit_learn(kind, seed):
    outcome, predictions = rows_of(kind, seed)
    y, p, weights = (
        outcome.values,
        predictions.values,
        np.random.default_rng(seed).lognormal(size=80),
    )
    if kind == "regression":
        of_values = {"mae": metrics.mean_absolute_error, "r2": metrics.r2_score}
        of_values |= {"mse": metrics.mean_squared_error, "rmse": metrics.root_mean_squared_error}
        expected = {name: its(y, p, sample_weight=weights) for name, its in of_values.items()}
    else:
        said, mean = (p[:, 0] >= 0.3, "binary") if kind == "binary" else (p.argmax(axis=1), "macro")
        given, p = {"sample_weight": weights}, p.squeeze()
        expected = {
            "roc_auc": metrics.roc_auc_score(y, p, multi_class="ovr", **given),
            "average_precision": metrics.average_precision_score(y, p, **given),
            "log_loss": metrics.log_loss(y, p, **given),
            "brier_score": metrics.brier_score_loss(y, p, **given),
            "accuracy": metrics.accuracy_score(y, said, **given),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, said, **given),
            "mcc": metrics.matthews_corrcoef(y, said, **given),
            "precision": metrics.precision_score(y, said, average=mean, **given),
            "recall": metrics.recall_score(y, said, average=mean, **given),
            "f1": metrics.f1_score(y, said, average=mean, **given),
        }
    found = everything(weighted(outcome, weights), predictions).metrics
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_curves_baselines_and_choices_follow_the_weights(seed):
    outcome, predictions = rows_of("binary", seed)
    weights = np.random.default_rng(seed).integers(1, 6, len(outcome))
    rows = np.repeat(np.arange(len(outcome)), weights)
    own, repeated = weighted(outcome, weights / 7), outcome[rows]
    found, expected = curves_of(own, predictions), curves_of(repeated, predictions.take(rows))
    for name in ("roc", "precision_recall", "net_benefit", "reliability"):
        for key in found[name].keys() - {"samples"}:
            assert found[name][key] == pytest.approx(expected[name][key]), name
    assert BINARY.baseline(own) == pytest.approx([repeated.values.mean()])
    risks = predictions.values[:, 0]
    for rule in RULES:
        assert (
            choose_threshold(rule, own, risks)[0]
            == choose_threshold(rule, repeated, risks[rows])[0]
        )
    models = {"a": predictions, "b": predicted(1 - risks**2, ADDING)}
    copies = {name: its.take(rows) for name, its in models.items()}
    assert stacked_weights(models, own, 0) == pytest.approx(stacked_weights(copies, repeated, 0))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("miss", [0.01, 1, 4, 500])
def test_no_threshold_costs_less_than_the_chosen_one(seed, miss):
    outcome, predictions = rows_of("binary", seed)
    y, risks = outcome.values == 1, predictions.values[:, 0]
    weights = np.random.default_rng(seed).lognormal(size=len(y))

    def cost(threshold):
        return weights @ np.where(risks >= threshold, 1.0 * ~y, miss * y)

    rule = {"costs": {"false_positive": 1, "false_negative": miss}}
    chosen, _ = choose_threshold(rule, weighted(outcome, weights), risks)
    assert cost(chosen) == pytest.approx(min(map(cost, np.linspace(0, 1, 201))))
    found = everything(weighted(outcome, weights), predictions).metrics["cost"]
    assert found == pytest.approx(np.average(np.where(risks >= 0.3, ~y, 7 * y), weights=weights))


@pytest.mark.parametrize("seed", range(3))
def test_metrics_at_a_cut_agree_with_counting(seed):
    random = np.random.default_rng(seed)
    risks = random.random(200)
    y = random.random(200) < risks
    hits = y[np.argsort(-risks)[:30]].sum()
    fpr, tpr, _ = metrics.roc_curve(y, risks, drop_intermediate=False)
    expected = [hits / 30, hits / y.sum(), hits / 30 / y.mean(), tpr[fpr <= 0.2 + 1e-12].max()]
    found = score(1.0 * y, predicted(risks, ADDING), CUTS).metrics
    assert list(found.values()) == pytest.approx(expected)


def test_tied_rows_at_a_cut_count_in_proportion_whatever_their_order():
    y = np.repeat([1.0, 0.0], [10, 30])
    for labels in (y, y[::-1]):
        found = score(labels, predicted(np.full(40, 0.25), ADDING), CUTS).metrics
        assert list(found.values()) == pytest.approx([0.25, 0.15, 1, 0])


@pytest.mark.parametrize("share", [0.1, 0.005, 0.07, 0.29, 0.999])
def test_a_cut_is_known_by_its_name(share):
    assert Cut.named(Cut("lift", share).name).share == pytest.approx(share)


def population(random, size):
    x = random.normal(size=size)
    return x, 1.0 * (random.random(size) < expit(-3.5 + 1.2 * x))


def case_control(random, size):
    """Return every case and a tenth of the controls."""
    x, y = population(random, size)
    kept = (y == 1) | (random.random(size) < 0.1)
    return x[kept], Outcome(y[kept], weights=np.where(y[kept] == 1, 1, 10))


def test_recalibration_gives_a_case_control_sample_the_risks_of_its_population():
    x, outcome = case_control(np.random.default_rng(0), 100_000)
    found = fit_calibration("platt", outcome, from_logits(x))
    assert (found.intercept, found.slope) == pytest.approx((-3.5, 1.2), abs=0.08)


def test_recalibration_keeps_the_mean_risk_of_a_few_light_cases():
    x, y = population(np.random.default_rng(0), 6000)
    kept = (y == 1) | (np.arange(len(y)) % 50 == 0)
    outcome = Outcome(y[kept], weights=np.where(y[kept] == 1, 1, 50))
    found = fit_calibration("platt", outcome, from_logits(x[kept]))
    copies = np.repeat(np.arange(kept.sum()), outcome.weights.astype(int))
    expected = fit_calibration("platt", Outcome(y[kept][copies]), from_logits(x[kept][copies]))
    assert (found.intercept, found.slope) == pytest.approx((expected.intercept, expected.slope))


@pytest.mark.parametrize("folds", [1, 5])
def test_intervals_from_a_case_control_sample_cover_the_score_of_its_population(folds):
    """benchmarks/simulations/case_control.py does this with trained models, and more often."""
    random, names = np.random.default_rng(0), ["roc_auc", "brier_score", "precision", "cost", *CUTS]

    def predictions(x):
        return Predictions.from_outputs(ADDING, -3.5 + 1.2 * x[:, None])

    x, y = population(random, 1_000_000)
    truth, hits = score(y, predictions(x), names, 0.1).metrics, []
    for seed in range(60):
        x, outcome = case_control(random, 3000)
        bootstrap = Bootstrap(np.arange(len(x)), 100, seed)
        if folds == 1:
            found = score(outcome, predictions(x), names, 0.1, bootstrap)
        else:
            rows = np.array_split(np.arange(len(x)), folds)
            design, each = (
                Design("shuffled", rows, [range(folds)], 0.25),
                [predictions(x[its]) for its in rows],
            )
            found = score_across(outcome, [(each, names)], [0.1] * folds, design, bootstrap)[
                0
            ].score
        hits.append([low <= truth[name] <= high for name, (low, high) in found.intervals.items()])
    assert np.mean(hits) > 0.92
    assert np.mean(hits, axis=0).min() > 0.85

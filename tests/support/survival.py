"""Censored times, and independent values for their metrics."""

import numpy as np
import pandas as pd
from sksurv import metrics
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import CensoringDistributionEstimator, kaplan_meier_estimator
from sksurv.util import Surv

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for

TASK = task_for("survival", horizon=3.0)


def censored(seed, rows=120, longest=8.0, digits=0):
    """Return an outcome and predictions. Rounding ties the times, some at 0, and the scores."""
    random = np.random.default_rng(seed)
    linear = random.normal(-0.7, 0.8, rows)
    until, lost = (
        3 * random.exponential(size=rows) / np.exp(linear),
        random.uniform(0, longest, rows),
    )
    outcome = Outcome(np.minimum(until, lost).round(digits), until <= lost)
    scores = (linear + random.normal(0, 0.4, rows)).round(digits + 1)
    return outcome, Predictions.from_outputs(TASK, scores[:, None])


def as_surv(outcome):
    return Surv.from_arrays(outcome.had_event, outcome.values)


def kaplan_meier_risk(outcome, time):
    times, survival = kaplan_meier_estimator(outcome.had_event, outcome.values)
    return 1 - survival[times <= time][-1]


def in_whole_years(seed, rows, lost_per_year=0.2):
    """Return censored times, the same without censoring, and the true log hazard per year."""
    random = np.random.default_rng(seed)
    linear = random.normal(np.log(0.15), 0.7, rows)
    until = np.ceil(random.exponential(size=rows) / np.exp(linear))
    lost = np.ceil(random.exponential(size=rows) / lost_per_year)
    return Outcome(np.minimum(until, lost), until <= lost), until, linear


def reference(outcome, predictions):
    """scikit-survival weighs an event by the censoring at its own time, so events are moved to
    just before it. That keeps every order, and leaves no event tied with a censoring."""
    tied, outcome = outcome, Outcome(outcome.values + 1 - 1e-8 * outcome.had_event, outcome.events)
    y, horizon = as_surv(outcome), predictions.task.horizon + 1
    risks, scores = predictions.values[:, 0], predictions.scores[:, 0]
    observed = kaplan_meier_risk(outcome, horizon)
    # It refuses an event at the last time, if the chance of being uncensored then falls to 0.
    early = Surv.from_arrays(y["event"] & (y["time"] <= horizon), y["time"])
    brier, constant = (
        metrics.brier_score(y, early, 1 - its, horizon)[1][0]
        for its in (risks, np.full(len(y), observed))
    )
    cut = Surv.from_arrays(early["event"], np.minimum(tied.values, horizon - 1))
    cox = CoxPHSurvivalAnalysis(ties="efron", tol=1e-13).fit(scores[:, None], cut)
    is_case, is_control = early["event"], y["time"] > horizon
    uncensored = CensoringDistributionEstimator().fit(y).predict_proba(y["time"].clip(max=horizon))
    acted = (risks >= 0.5) * (is_case | is_control) / uncensored
    return {
        "harrell_c": metrics.concordance_index_censored(y["event"], y["time"], scores)[0],
        "uno_c": metrics.concordance_index_ipcw(y, y, scores, tau=horizon)[0],
        "roc_auc": metrics.cumulative_dynamic_auc(y, early, scores, [horizon])[0][0],
        "brier_score": brier,
        "ipa": 1 - brier / constant,
        "observed_expected": observed / risks.mean(),
        "calibration_slope": cox.coef_[0],
        # At a threshold of one half, a false positive cancels a true one.
        "net_benefit": acted @ np.where(is_case, 1, -1) / len(y),
    }


def with_competing(seed, rows, digits=None, rate=0.15, longest=12.0):
    """Return a table with a `time` and a `status`, and each row's true risk by any time."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    own, other = 0.12 * np.exp(0.8 * a), rate * np.exp(0.7 * b + 0.3 * a)
    until, lost = random.exponential(1 / (own + other)), random.uniform(0, longest, rows)
    status = np.where(lost < until, 0, 1 + (random.random(rows) * (own + other) < other))
    time = np.minimum(until, lost)
    columns = {"a": a, "b": b, "time": time if digits is None else time.round(digits)}
    ids = [f"r{row:06}" for row in range(rows)]
    table = pd.DataFrame({"id": ids, **columns, "status": status})
    return table, lambda by: own / (own + other) * -np.expm1(-(own + other) * by)

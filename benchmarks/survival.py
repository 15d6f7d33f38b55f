"""The figures of docs/evidence.md: `python -m benchmarks.survival coverage`, `competing` or
`speed`."""

import sys
import time
from functools import partial

import numpy as np

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.metrics.across_splits import Design, score_across
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.scores import score_all
from heldout.metrics.survival.incidence import incidence
from heldout.models.glm.cox import fit_cox
from heldout.models.hazards import STEPS, shares_by

TASK, COMPETING = (task_for(kind, horizon=3.0) for kind in ("survival", "competing_risks"))
SLOPES = np.array([0.6, -0.4, 0.3, 0, 0])
RUNS, RESAMPLES = 800, 300
LONGEST = {"light": 40, "heavy": 5}
"""Censoring times are uniform up to these."""


def draw(random, rows, censoring, has_competing=False):
    inputs = random.normal(size=(rows, len(SLOPES)))
    until = 6 * (random.exponential(size=rows) / np.exp(inputs @ SLOPES)) ** 0.8
    lost = random.uniform(0, LONGEST[censoring], rows)
    if not has_competing:
        return inputs, Outcome(np.minimum(until, lost).round(2), until <= lost)
    other = 6 * random.exponential(size=rows) / np.exp(inputs @ SLOPES[::-1] + 0.3 * inputs[:, 0])
    times = np.stack([lost, until, other])
    return inputs, Outcome(times.min(axis=0).round(2), times.argmin(axis=0))


def predicted(inputs, weights, task=TASK):
    return Predictions.from_outputs(task, (weights[0] + inputs @ weights[1:])[:, None])


def scored(outcome, predictions, resamples, names=None):
    bootstrap = Bootstrap(np.arange(len(outcome)), resamples)
    names = names or [metric.name for metric in predictions.task.metrics]
    return score_all(outcome, [(predictions, names)], None, bootstrap)[0].score


def on_a_test_set(random, rows, censoring, task):
    """Yield each run's score and the truth, for one fixed and somewhat wrong model."""
    weights = np.array([-0.8, 0.7, -0.3, 0.3, 0.2, 0])
    inputs, outcome = draw(random, 400_000, censoring, task is COMPETING)
    truth = scored(outcome, predicted(inputs, weights, task), 0)
    for _ in range(RUNS):
        inputs, outcome = draw(random, rows, censoring, task is COMPETING)
        yield scored(outcome, predicted(inputs, weights, task), RESAMPLES), truth


def fitted_to(inputs, outcome, task):
    """Return what predicts by a Cox model for each cause."""
    causes = [its for _, its in task.for_learners(outcome)[1].targets()]
    weights = np.hstack([fit_cox(inputs, its, task.horizon, None).weights for its in causes])
    if task is TASK:
        return partial(predicted, weights=weights[:, 0])
    times, linear = np.linspace(0, task.horizon, STEPS + 1)[1:], (inputs @ weights[1:]).T
    shares = np.column_stack(
        [shares_by(times, *its, task.horizon) for its in zip(causes, linear, strict=True)]
    )
    return lambda new: Predictions(
        task, incidence(np.exp(weights[0] + new @ weights[1:]), shares)[:, None]
    )


def cross_validated(random, rows, censoring, task, repeats):
    """The truth is the score of a Cox model that is fitted to all of the run's rows."""
    everyone, their_labels = draw(random, 10_000, censoring, task is COMPETING)
    orders = [random.permutation(rows) for _ in range(repeats)]
    folds = [order[fold::5] for order in orders for fold in range(5)]
    fitted = [np.delete(np.arange(rows), its) for its in [*folds, []]]
    design = Design("shuffled", folds, np.arange(len(folds)).reshape(-1, 5).tolist(), 0.25)
    bootstrap, thresholds = Bootstrap(np.arange(rows), RESAMPLES), [None] * len(folds)
    for _ in range(RUNS // 2):
        inputs, outcome = draw(random, rows, censoring, task is COMPETING)
        *fits, refit = (fitted_to(inputs[its], outcome[its], task) for its in fitted)
        each = [fit(inputs[its]) for its, fit in zip(folds, fits, strict=True)]
        (found,) = score_across(outcome, [(each, task.metric_names)], thresholds, design, bootstrap)
        yield found.score, scored(their_labels, refit(everyone), 0, task.metric_names)


SETTINGS = [
    *(("one test set", on_a_test_set, rows, its) for rows in (150, 600) for its in LONGEST),
    *((f"{n} x 5 folds", partial(cross_validated, repeats=n), 400, "heavy") for n in (1, 2, 3)),
]


def coverage(task=TASK):
    names = [metric.name for metric in task.metrics]
    print("| Design | Rows | Censoring |", " | ".join(f"`{name}`" for name in names), "|")
    for seed, (title, design, rows, censoring) in enumerate(SETTINGS):
        hits = {name: [] for name in names}
        for score, truth in design(np.random.default_rng(seed), rows, censoring, task):
            for name, (low, high) in score.intervals.items():
                hits[name].append(low <= truth.metrics[name] <= high)
        shares = (f"{100 * np.mean(its):.1f}" if its else "" for its in hits.values())
        print(f"| {title} | {rows} | {censoring} |", " | ".join(shares), "|", flush=True)


def speed():
    from sksurv.metrics import concordance_index_censored

    for rows, resamples in ((5_000, 2000), (20_000, 2000), (80_000, 200), (320_000, 50)):
        inputs, outcome = draw(np.random.default_rng(0), rows, "light")
        predictions, started = predicted(inputs, np.append(0, SLOPES)), time.process_time()
        own = scored(outcome, predictions, resamples, ["harrell_c"]).metrics["harrell_c"]
        seconds = (time.process_time() - started) * 2000 / resamples
        print(
            f"{rows:,} rows: {seconds:.1f} s per 2,000 resamples, or "
            f"{1e9 * seconds / 2000 / rows / np.log2(rows):.1f} ns per n log2 n"
        )
        if rows == 20_000:
            started = time.process_time()
            theirs = concordance_index_censored(
                outcome.had_event, outcome.values, predictions.scores[:, 0]
            )
            once = time.process_time() - started
            assert abs(own - theirs[0]) < 1e-8
            print(
                f"  scikit-survival: {once:.1f} s for one, so heldout is "
                f"{2000 * once / seconds:.0f} times as fast"
            )


if __name__ == "__main__":
    {"coverage": coverage, "competing": partial(coverage, COMPETING), "speed": speed}[sys.argv[1]]()

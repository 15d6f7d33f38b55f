"""The figures of docs/survival.md: `python -m benchmarks.survival coverage` or `speed`."""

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
from heldout.models.glm.cox import fit_cox

TASK = task_for("survival", horizon=3.0)
NAMES = [metric.name for metric in TASK.metrics]
SLOPES = np.array([0.6, -0.4, 0.3, 0, 0])
RUNS, RESAMPLES = 800, 300
LONGEST = {"light": 40, "heavy": 5}
"""Censoring times are uniform up to these."""


def draw(random, rows, censoring):
    inputs = random.normal(size=(rows, len(SLOPES)))
    until = 6 * (random.exponential(size=rows) / np.exp(inputs @ SLOPES)) ** 0.8
    lost = random.uniform(0, LONGEST[censoring], rows)
    return inputs, Outcome(np.minimum(until, lost).round(2), until <= lost)


def predicted(inputs, weights):
    return Predictions.from_outputs(TASK, (weights[0] + inputs @ weights[1:])[:, None])


def scored(outcome, predictions, resamples, names=NAMES):
    bootstrap = Bootstrap(np.arange(len(outcome)), resamples)
    return score_all(outcome, [(predictions, names)], None, bootstrap)[0].score


def on_a_test_set(random, rows, censoring):
    """Yield each run's score and the truth, for one fixed and somewhat wrong model."""
    weights = np.array([-0.8, 0.7, -0.3, 0.3, 0.2, 0])
    inputs, outcome = draw(random, 400_000, censoring)
    truth = scored(outcome, predicted(inputs, weights), 0)
    for _ in range(RUNS):
        inputs, outcome = draw(random, rows, censoring)
        yield scored(outcome, predicted(inputs, weights), RESAMPLES), truth


def cross_validated(random, rows, censoring, repeats):
    """The truth is the score of a Cox model that is fitted to all of the run's rows."""
    everyone, their_labels = draw(random, 10_000, censoring)
    orders = [random.permutation(rows) for _ in range(repeats)]
    folds = [order[fold::5] for order in orders for fold in range(5)]
    fitted = [np.delete(np.arange(rows), its) for its in [*folds, []]]
    design = Design("shuffled", folds, np.arange(len(folds)).reshape(-1, 5).tolist(), 0.25)
    bootstrap, thresholds = Bootstrap(np.arange(rows), RESAMPLES), [None] * len(folds)
    for _ in range(RUNS // 2):
        inputs, outcome = draw(random, rows, censoring)
        *fits, refit = (
            fit_cox(inputs[its], outcome[its], TASK.horizon, None).weights[:, 0] for its in fitted
        )
        each = [predicted(inputs[its], fit) for its, fit in zip(folds, fits, strict=True)]
        (found,) = score_across(outcome, [(each, TASK.metric_names)], thresholds, design, bootstrap)
        yield found.score, scored(their_labels, predicted(everyone, refit), 0, TASK.metric_names)


SETTINGS = [
    *(("one test set", on_a_test_set, rows, its) for rows in (150, 600) for its in LONGEST),
    *((f"{n} x 5 folds", partial(cross_validated, repeats=n), 400, "heavy") for n in (1, 2, 3)),
]


def coverage():
    print("| Design | Rows | Censoring |", " | ".join(f"`{name}`" for name in NAMES), "|")
    for seed, (title, design, rows, censoring) in enumerate(SETTINGS):
        hits = {name: [] for name in NAMES}
        for score, truth in design(np.random.default_rng(seed), rows, censoring):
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
    {"coverage": coverage, "speed": speed}[sys.argv[1]]()

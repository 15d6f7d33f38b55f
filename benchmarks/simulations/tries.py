"""How far the score that a user reports after many tries lies from the truth.

    OMP_NUM_THREADS=1 python benchmarks/coverage.py tries

Don't tune the seed or the settings to a result.
"""

import argparse
import time

import numpy as np

from benchmarks.simulations.tries_studies import (
    CONFIRMING,
    FOLDS,
    TUNING,
    Table,
    Try,
    tables,
    true_auc,
)
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import metric_named, task_for
from heldout.evaluation.correction import Correction, lowered
from heldout.evaluation.tries import Attempt
from heldout.metrics.across_splits import Design, Pool, score_across
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.scores import Score

METRIC, TASK = "roc_auc", task_for("binary")


def reported(tries: list[Attempt], chosen: int, outcome: Outcome, names: list[str]) -> list[Score]:
    """Return the chosen try's score without the correction, and with it. `names[0]` chose it."""
    splits, units = tries[chosen].splits(), np.arange(len(outcome))
    rounds = np.arange(len(splits)).reshape(-1, FOLDS).tolist()
    design = Design("shuffled", [split.rows for split in splits], rounds, 1 / (FOLDS - 1))
    predictor = [split.predictions for split in splits], names
    thresholds = [split.threshold for split in splits]
    (plain,) = score_across(outcome, [predictor], thresholds, design, Bootstrap(units, 127))
    optimism = Correction.of(tries, chosen, metric_named(names[0]), units).optimism_of(
        splits, names
    )
    return [plain.score, lowered(plain.score, optimism, splits[0].predictions.task)]


def observe(table: Table) -> list[float]:
    """Return the error of each of the two scores, and whether its interval held the truth."""
    outcome, tries = Outcome(table.labels), table.search()
    chosen = table.best_of(tries)

    def attempt(number: int, its: Try) -> Attempt:
        splits = [
            Pool(rows, outcome[rows], Predictions.from_outputs(TASK, scores[:, None]), 0.5)
            for rows, scores in its.test
        ]
        procedure = "" if table.setting.user == "seeds" else str(number)
        return Attempt(splits.copy, its.scores["validation"], procedure)

    scores = reported([attempt(*its) for its in enumerate(tries)], chosen, outcome, [METRIC])
    truth = true_auc(table.setting, tries[chosen])
    intervals = [score.intervals[METRIC] for score in scores]
    errors = [score.metrics[METRIC] - truth for score in scores]
    return [*errors, *(low <= truth <= high for low, high in intervals)]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser("coverage.py tries", description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200, help="a third of it above 1,000 rows")
    parser.add_argument("--tuning", action="store_true", help="the settings that chose the method")
    options = parser.parse_args(arguments)

    print("| User | Setting | Bias | Corrected | Covered | Corrected |\n" + "|---" * 6 + "|")
    results = []
    for setting in TUNING if options.tuning else CONFIRMING:
        runs = options.runs // (3 if setting.rows > 1000 else 1)
        results.append(np.mean([observe(table) for table in tables(setting, runs)], axis=0))
        cells = "{:.3f} | {:.3f} | {:.1%} | {:.1%}".format(*results[-1])
        print(f"| {setting.user} | {setting} | {cells} |", flush=True)
    sizes = np.abs(results)
    print("| all | mean size | {:.3f} | {:.3f} | {:.1%} | {:.1%} |".format(*sizes.mean(axis=0)))
    print(f"\n{time.process_time() / 60:.1f} CPU minutes")

"""Compare sets of models and rules for their weights, by validation scores alone."""

import argparse
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmarks.presets.candidates import CANDIDATES, SETS, STANDARD
from benchmarks.presets.errors import mean_ratio
from benchmarks.presets.portfolio import Portfolio
from benchmarks.presets.tables import CHOOSING
from heldout.config.select import Select
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.ensemble.members import weighted
from heldout.ensemble.selection import choose
from heldout.ensemble.weights import stacked_weights
from heldout.metrics.targets import metric_value

RULES = ("best", "equal", "greedy", 4.0, 64.0)
"""A number is `stacked` with that penalty."""
Rule = str | float


def validation_error(portfolio: Portfolio, names: Sequence[str], rule: Rule) -> float:
    """Each fifth of the out-of-fold predictions gets weights that were fitted on the others."""
    models = {name: portfolio.member(name, CANDIDATES[name]).out_of_fold for name in names}
    outcome = portfolio.train.outcome
    folds = np.array_split(np.random.default_rng(0).permutation(len(outcome)), 5)
    parts = []
    for rows in folds:
        others = np.setdiff1d(np.arange(len(outcome)), rows)
        weights = _weights(
            {n: its.take(others) for n, its in models.items()}, outcome[others], rule
        )
        parts.append(weighted({n: its.take(rows) for n, its in models.items()}, weights))
    return _error(outcome[np.concatenate(folds)], Predictions.join(parts))


def _weights(models: Mapping[str, Predictions], outcome: Outcome, rule: Rule) -> dict[str, float]:
    if not isinstance(rule, str):
        return stacked_weights(models, outcome, rule)
    metric = next(iter(models.values())).task.headline
    return choose(Select(metric=metric, weights=rule), models, outcome, outcome).weights


def _error(outcome: Outcome, predictions: Predictions) -> float:
    score = metric_value(metric := predictions.task.headline, outcome, predictions)
    return 1 - score if metric == "roc_auc" else score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder for predictions; a run resumes from it")
    parser.add_argument("--splits", type=int, default=1, help="per table")
    options = parser.parse_args()
    tables = {
        table.name: [Portfolio(table, n, options.cache) for n in range(options.splits)]
        for table in CHOOSING
    }

    def show(title: str, names: Sequence[str], rule: Rule) -> None:
        ratios = {
            table: [
                validation_error(p, names, rule) / validation_error(p, list(STANDARD), "stacked")
                for p in its
            ]
            for table, its in tables.items()
        }
        splits = [portfolio for its in tables.values() for portfolio in its]
        cpu = np.mean([sum(p.member(n, CANDIDATES[n]).cpu for n in names) for p in splits])
        print(f"{title:<28}{mean_ratio(ratios)}{cpu:>7.1f} s", flush=True)

    print("Validation error, as a ratio to that of `standard`, and CPU time per split")
    for title, names in {"standard": list(STANDARD), **SETS}.items():
        show(title, names, "stacked")
    for rule in RULES:
        show(f"weights {rule}", list(STANDARD), rule)


if __name__ == "__main__":
    main()

"""Compare sets of models and rules for their weights, on the choosing tables alone."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.presets.candidates import CANDIDATES, SETS
from benchmarks.presets.errors import mean_ratio
from benchmarks.presets.portfolio import Portfolio
from benchmarks.presets.tables import CHOOSING, FOLDS
from heldout.config.select import Select
from heldout.ensemble.members import weighted
from heldout.ensemble.selection import choose
from heldout.ensemble.weights import stacked_weights
from heldout.metrics.targets import metric_value

RULES = ("best", "equal", "greedy", "stacked", 1.0, 4.0, 64.0, 256.0)
"""A number is `stacked` with that penalty."""


def error_of(portfolio: Portfolio, names: Sequence[str], rule: str | float) -> float:
    members = {name: portfolio.member(name, CANDIDATES[name]) for name in names}
    out_of_fold = {name: member.out_of_fold for name, member in members.items()}
    outcome, metric = portfolio.train.outcome, portfolio.train.schema.task.headline
    if isinstance(rule, str):
        weights = choose(Select(metric=metric, weights=rule), out_of_fold, outcome, outcome).weights
    else:
        weights = stacked_weights(out_of_fold, outcome, rule)
    test = weighted({name: member.test for name, member in members.items()}, weights)
    score = metric_value(metric, portfolio.test.outcome, test)
    return 1 - score if metric == "roc_auc" else score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder for predictions; a run resumes from it")
    parser.add_argument("--splits", type=int, default=FOLDS, help="per table")
    options = parser.parse_args()
    tables = {
        table.name: [Portfolio(table, n, options.cache) for n in range(options.splits)]
        for table in CHOOSING
    }

    def show(title: str, names: Sequence[str], rule: str | float) -> None:
        ratios = {
            table: [
                error_of(p, names, rule) / error_of(p, SETS["standard"], "stacked") for p in its
            ]
            for table, its in tables.items()
        }
        splits = [portfolio for its in tables.values() for portfolio in its]
        cpu = np.mean([sum(p.member(n, CANDIDATES[n]).cpu for n in names) for p in splits])
        print(f"{title:<32}{mean_ratio(ratios)}{cpu:>7.1f} s", flush=True)

    print("Test error, as a ratio to that of `standard`, and CPU time per split")
    for name, names in SETS.items():
        show(name, names, "stacked")
    for name in SETS["standard"]:
        show(f"standard without {name}", [n for n in SETS["standard"] if n != name], "stacked")
    for rule in RULES:
        show(f"standard, weights {rule}", SETS["standard"], rule)


if __name__ == "__main__":
    main()

"""Run rivals on the reporting tables, and compare all that the cache holds."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.presets.errors import mean_ratio
from benchmarks.presets.rivals import EFFORTS, RIVALS, Contest
from benchmarks.presets.tables import FOLDS, REPORTING

PAIRS = (
    *((effort, rival) for rival in ("default", "best_quality") for effort in EFFORTS),
    ("quick", "standard"),
    ("thorough", "standard"),
    *((effort, f"best model of {effort}") for effort in EFFORTS),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder for results; a run resumes from it")
    parser.add_argument("--run", nargs="*", choices=RIVALS, default=RIVALS)
    parser.add_argument("--splits", type=int, default=FOLDS, help="per table")
    parser.add_argument("--autogluon", type=Path, help="the Python of its environment")
    options = parser.parse_args()
    if set(options.run) - set(EFFORTS) and not options.autogluon:
        parser.error("AutoGluon's presets need --autogluon")

    rows = []
    for number in range(options.splits):
        for table in REPORTING:
            contest = Contest(table, number, options.cache.resolve(), options.autogluon)
            for rival in RIVALS:
                if (
                    found := contest.result(rival)
                    if rival in options.run
                    else contest.stored(rival)
                ):
                    rows.append((table.name, number, rival, found["error"], found["cpu"]))
                    if rival in EFFORTS:
                        best = f"best model of {rival}"
                        rows.append((table.name, number, best, found["best_model"], np.nan))
    compare(pd.DataFrame(rows, columns=["table", "split", "rival", "error", "cpu"]))


def compare(results: pd.DataFrame) -> None:
    for values, how in (("error", "count"), ("error", "mean"), ("cpu", "mean")):
        table = results.pivot_table(values, "table", "rival", aggfunc=how)
        print(f"\n{values}: {how} over splits\n{table.to_string(float_format='{:.5g}'.format)}")
    errors = results.pivot_table("error", ["table", "split"], "rival")
    for ours, theirs in PAIRS:
        if {ours, theirs} <= set(errors):
            ratios = dict(list((errors[ours] / errors[theirs]).dropna().groupby("table")))
            each = ", ".join(f"{n} {np.exp(np.log(its).mean()):.3f}" for n, its in ratios.items())
            print(f"\n{ours} / {theirs}: {mean_ratio(ratios)}\n  {each}")


if __name__ == "__main__":
    main()

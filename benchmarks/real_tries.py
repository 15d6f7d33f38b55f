"""A search on real tables: the score as usually reported, the corrected one, and the truth.

    OMP_NUM_THREADS=1 python -m benchmarks.real_tries "$HELDOUT_DATA"

Each study draws 200 rows and 50 columns. Its user adds one column at a time, and keeps it if the
validation score improves. The truth is the final model's score on up to 5,000 other rows.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.simulations.tries import reported
from benchmarks.simulations.tries_studies import COLUMNS, Setting, Table
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import metric_named, task_for
from heldout.evaluation.tries import Attempt
from heldout.figures.canvas import BLUE, INK, ORANGE, Canvas, styled
from heldout.metrics.across_splits import Pool
from heldout.metrics.targets import metric_value

ROWS, TRIES = 200, (1, 2, 5, 10, 20, 35, 50)
NEW_ROWS = 5000
METRICS = {
    "binary": ["roc_auc", "average_precision", "brier_score", "accuracy"],
    "regression": ["rmse", "mae", "r2"],
}
FIGURE = Path(__file__).parents[1] / "docs/images/tries.png"
LINES = {
    "as usually reported": {"color": ORANGE, "marker": "o", "markersize": 3.5},
    "corrected by heldout": {"color": BLUE, "marker": "o", "markersize": 3.5},
    "on held-out rows": {"color": INK, "linestyle": "--", "linewidth": 1},
}


def real_tables(folder: Path) -> Iterator[tuple[str, str, pd.DataFrame, pd.Series]]:
    """The method was chosen with BACE among its settings, and without the other two."""
    adult = pd.read_csv(folder / "adult.csv.gz")
    yield "Adult", "binary", adult.drop(columns=["income", "partition"]), adult["income"] == ">50K"
    bikes = pd.read_csv(folder / "bike_hourly.csv.gz")
    features = bikes.drop(columns=["instant", "dteday", "casual", "registered", "cnt"])
    codes = dict.fromkeys(["season", "mnth", "hr", "weekday", "weathersit"], str)
    yield "Bike sharing", "regression", features.astype(codes), bikes["cnt"]
    bace = pd.read_csv(folder / "bace.csv.gz").select_dtypes("number").dropna(axis=1)
    descriptors = bace.drop(columns=["pIC50", "canvasUID"]).loc[:, lambda its: its.nunique() > 20]
    yield "BACE", "binary", descriptors, bace["Class"]


def as_numbers(table: pd.DataFrame) -> np.ndarray:
    """Return standardised ranks, with a column for each level that over 1% of the rows have."""
    ranks = pd.get_dummies(table, dtype=float).loc[:, lambda its: its.ne(0).mean() > 0.01].rank()
    return ((ranks - ranks.mean()) / ranks.std()).to_numpy()


def one_study(
    kind: str, features: np.ndarray, labels: np.ndarray, random: np.random.Generator
) -> Iterator[tuple]:
    task, names = task_for(kind), METRICS[kind]
    features = features[:, random.permutation(features.shape[1])[:COLUMNS]]
    own, others = np.split(random.permutation(len(labels))[: ROWS + NEW_ROWS], [ROWS])
    setting = Setting(
        "greedy", max(TRIES), ROWS, "real", labels.mean() if kind == "binary" else None
    )
    table, outcome = Table(setting, random, features[own], labels[own]), Outcome(labels[own])

    def predictions(values: np.ndarray) -> Predictions:
        return Predictions(task, (values.clip(0.01, 0.99) if task.has_classes else values)[:, None])

    tries, sign = table.search(), metric_named(names[0]).sign
    attempts = [
        Attempt(
            [Pool(rows, outcome[rows], predictions(values), 0.5) for rows, values in its.test].copy,
            sign * its.scores["validation"],
            str(number),
        )
        for number, its in enumerate(tries)
    ]
    for count in TRIES:
        chosen = tries[at := table.best_of(tries[:count])]
        plain, corrected = reported(attempts[:count], at, outcome, names)
        new = predictions(features[others][:, chosen.columns] @ chosen.refit[0] + chosen.refit[1])
        for name in names:
            truth = metric_value(name, Outcome(labels[others]), new, 0.5)
            low, high = corrected.intervals[name]
            yield (
                name,
                count,
                plain.metrics[name],
                corrected.metrics[name],
                truth,
                low <= truth <= high,
            )


def draw(means: pd.DataFrame) -> None:
    with styled():
        canvas = Canvas("Tries", "ROC AUC of the best try", size=(3.9, 2.3))
        lines = {
            name: canvas.axes.plot(means.index, means[name], **style)[0]
            for name, style in LINES.items()
        }
        FIGURE.write_bytes(canvas.finish("tries", "Tries", "", lines).png)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with the data sets")
    parser.add_argument("--runs", type=int, default=100)
    options = parser.parse_args()
    rows = []
    for name, kind, table, labels in real_tables(options.data):
        given = kind, as_numbers(table), labels.to_numpy(float), np.random.default_rng(0)
        rows += [(name, *row) for _ in range(options.runs) for row in one_study(*given)]
    keys = ["table", "metric", "tries"]
    means = pd.DataFrame(rows, columns=[*keys, *LINES, "covered"]).groupby(keys).mean()
    print(means.round(3).to_string())
    draw(means.loc["Adult", "roc_auc"])


if __name__ == "__main__":
    main()

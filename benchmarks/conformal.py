"""How much of the future 90% ranges and sets cover, when the rows that size them also chose.

    OMP_NUM_THREADS=1 python benchmarks/conformal.py [studies per cell]

Each study has five inner folds and three small models. heldout's own selection stacks them,
calibrates the classes and sizes the regions, all on the same out-of-fold predictions.
"""

import sys
from itertools import product

import numpy as np

from heldout.config.select import Select
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions, average
from heldout.core.task import task_for
from heldout.ensemble.members import weighted
from heldout.ensemble.selection import choose

LEVEL, FOLDS, FEATURES, NEW_ROWS = 0.9, 5, 6, 2000
SIZES = (100, 300, 2000)
TASKS = {
    "regression": task_for("regression"),
    "heavy tails": task_for("regression"),
    "binary": task_for("binary", classes=("no", "yes")),
    "multiclass": task_for("multiclass", classes=("a", "b", "c", "d")),
}


def draw(name, rows, random):
    x = random.normal(size=(rows, FEATURES))
    signal = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] / 2
    if name == "binary":
        return x, 1.0 * (1.5 * signal + random.logistic(size=rows) > 1)
    if name == "multiclass":
        logits = np.column_stack([1.5 * signal, x[:, 4] - signal, x[:, 5], np.full(rows, -1)])
        return x, 1.0 * (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    noise = random.standard_t(2, rows) if name == "heavy tails" else random.normal(size=rows)
    return x, signal + noise


def ridge(task, x, labels, penalties):
    """Return a function that predicts, for each penalty. Classes are fitted by least squares."""
    ideal = task.ideal(labels)
    centre, mean = x.mean(axis=0), ideal.mean(axis=0)
    gram, moments = (x - centre).T @ (x - centre), (x - centre).T @ (ideal - mean)

    def fit(penalty):
        slopes = np.linalg.solve(gram + penalty * np.eye(len(gram)), moments)
        return lambda new: as_predictions(task, mean + (new - centre) @ slopes)

    return list(map(fit, penalties))


def as_predictions(task, values):
    if task.has_classes:
        values = values.clip(0.01, 0.99)
    if task.has_an_output_per_class:
        values = values / values.sum(axis=1, keepdims=True)
    return Predictions(task, values)


def member(task, x, labels, new, penalties):
    """Return out-of-fold and new predictions, as heldout makes them with inner folds.

    With several penalties each fold picks its own, as it would an epoch, and the fits are averaged.
    With one, there is a further fit on all rows.
    """
    out_of_fold, fits = np.empty((len(x), task.n_outputs)), []
    for fold in range(FOLDS):
        held = np.arange(len(x)) % FOLDS == fold
        path, ideal = ridge(task, x[~held], labels[~held], penalties), task.ideal(labels[held])
        errors = [np.square(fit(x[held]).values - ideal).sum() for fit in path]
        fits.append(path[np.argmin(errors)])
        out_of_fold[held] = fits[-1](x[held]).values
    if len(penalties) == 1:
        fits = ridge(task, x, labels, penalties)
    return Predictions(task, out_of_fold), average([fit(new) for fit in fits])


def coverage(name, rows, seed):
    """Return the share of new rows that one study's regions hold."""
    task, random = TASKS[name], np.random.default_rng([seed, rows, list(TASKS).index(name)])
    x, labels = draw(name, rows + NEW_ROWS, random)
    models = {
        "linear": (x, [1]),
        "quadratic": (np.hstack([x, *(x[:, [at]] * x[:, at:] for at in range(FEATURES))]), [10]),
        "network": (np.tanh(x @ random.normal(0, 0.7, (FEATURES, 40)) + 0.5), [100, 10, 1, 0.1]),
    }
    fitted = {
        model: member(task, inputs[:rows], labels[:rows], inputs[rows:], penalties)
        for model, (inputs, penalties) in models.items()
    }
    calibration = "temperature" if task.has_classes else "none"
    select = Select(
        metric=task.headline, weights="stacked", calibration=calibration, conformal=LEVEL
    )
    out_of_fold = {model: its for model, (its, _) in fitted.items()}
    selection = choose(select, out_of_fold, Outcome(labels[:rows]), Outcome(labels[:rows]))
    new = {model: its for model, (_, its) in fitted.items()}
    ensemble = selection.calibration.apply(weighted(new, selection.weights))
    regions = selection.conformal.regions(ensemble)
    return regions.hold(labels[rows:]).mean()


def main(studies):
    print("| Task | Rows | Mean coverage, % | Its standard error | 9 in 10 studies |")
    print("|---|---|---|---|---|")
    for name, rows in product(TASKS, SIZES):
        found = 100 * np.array([coverage(name, rows, seed) for seed in range(studies)])
        error, (low, high) = found.std(ddof=1) / studies**0.5, np.quantile(found, [0.05, 0.95])
        print(f"| {name} | {rows:,} | {found.mean():.1f} | {error:.2f} | {low:.0f} to {high:.0f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 400)

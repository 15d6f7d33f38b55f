"""Coverage of the pooled interval and of the prediction interval, with very unequal sites.

Each study draws sites from a population, and fits a regression with each site left out in turn.
The truth is that of the model fitted to all sites: its score at each of many new sites, and their
mean on the scale that is pooled.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.evaluation.sites import PooledSites, SiteScore, compare_pooled
from heldout.metrics.across_splits import Pool
from heldout.metrics.meta_analysis import Scale

FEATURES, NEW_SITES, NEW_ROWS = 6, 200, 1500
RIVAL_FEATURES = 4


@dataclass(frozen=True)
class Setting:
    sizes: tuple[int, ...]
    between: float
    """The sd of the sites' intercepts. That of their log slopes and log noise is half of it."""
    signal: float = 1
    intercept: float = -1.8
    task: str = "binary"


FOUR, EIGHT = (413, 164, 22, 3), (1000, 400, 150, 80, 40, 20, 10, 5)
DEVELOPMENT = {
    "4 sites, alike": Setting(FOUR, 0),
    "4 sites that differ": Setting(FOUR, 0.5),
    "8 sites, alike": Setting(EIGHT, 0),
    "8 sites that differ": Setting(EIGHT, 0.5),
    "2 sites that differ": Setting((500, 60), 0.5),
    "1 large site and 5 small": Setting((2000, *[40] * 5), 0.4, intercept=-1),
    "8 sites, regression": Setting(EIGHT, 0.5, task="regression"),
}
TWENTY = (600, 300, 300, *[100] * 5, *[30] * 6, *[8] * 6)
CONFIRMATION = {
    "3 sites that differ": Setting((700, 90, 15), 0.4, intercept=-1),
    "1 large site and 8 small": Setting((5000, *[60] * 4, *[25] * 4), 0.3),
    "2 large sites and 4 small": Setting((1200, 900, 50, 30, 20, 5), 0.5, intercept=-1.2),
    "20 sites that differ a little": Setting(TWENTY, 0.2),
    "20 sites that differ a lot": Setting(TWENTY, 0.8),
    "30 sites of 15 rows": Setting((15,) * 30, 0.3, intercept=-0.5),
    "6 sites, AUC near 0.97": Setting((500, 200, 60, 30, 12, 6), 0.4, signal=5),
    "6 sites, 3% events": Setting((1500, 600, 200, 100, 50, 20), 0.4, intercept=-4),
    "6 sites, no signal": Setting((300, 150, 60, 30, 12, 6), 0.4, signal=0, intercept=-1),
    "5 sites, regression": Setting((800, 100, 30, 10, 4), 0.3, task="regression"),
}
METRICS = {"binary": ("roc_auc", "observed_expected", "brier_score"), "regression": ("rmse", "r2")}


def _sites(s: Setting, count: int, random: np.random.Generator) -> Floats:
    """Return each site's intercept, slope and noise."""
    shift, slope, noise = s.between * random.normal(size=(3, count))
    return np.array([s.intercept + shift, s.signal * np.exp(slope / 2), np.exp(noise / 2)])


def _signal(x: Floats) -> Floats:
    return np.asarray(x[:, 1:].sum(axis=1) / FEATURES**0.5)


def _features(rows: int, random: np.random.Generator) -> Floats:
    return np.column_stack([np.ones(rows), random.normal(size=(rows, FEATURES))])


def _fit(x: Floats, y: Floats, task: str) -> Floats:
    ridge, line = np.diag([0.01] + [1.0] * (x.shape[1] - 1)), np.zeros(x.shape[1])
    if task == "regression":
        return np.linalg.solve(x.T @ x + ridge, x.T @ y)
    for _ in range(8):
        p = expit(x @ line)
        line += np.linalg.solve(x.T * (p * (1 - p)) @ x + ridge, x.T @ (y - p) - ridge @ line)
    return line


def _truths(s: Setting, line: Floats, x: Floats, sites: Floats) -> dict[str, Floats]:
    """Return the model's score at each new site, with the labels' noise averaged out."""
    outputs = x[:, : len(line)] @ line
    order = np.argsort(outputs)
    means, outputs = sites[0][:, None] + sites[1][:, None] * _signal(x)[order], outputs[order]
    if s.task == "regression":
        mse = np.square(means - outputs).mean(axis=1) + sites[2] ** 2
        return {"rmse": np.sqrt(mse), "r2": 1 - mse / (means.var(axis=1) + sites[2] ** 2)}
    p, said = expit(means), expit(outputs)
    ordered = (p * ((1 - p).cumsum(axis=1) - (1 - p) / 2)).sum(axis=1)
    return {
        "roc_auc": ordered / (p.sum(axis=1) * (1 - p).sum(axis=1)),
        "observed_expected": p.mean(axis=1) / said.mean(),
        "brier_score": (p * (1 - 2 * said) + said**2).mean(axis=1),
    }


def study(s: Setting, random: np.random.Generator) -> Iterator[tuple[str, str, float]]:
    """Yield a metric, what was measured of it, and the result."""
    task = task_for(s.task, classes=("no", "yes") if s.task == "binary" else ())
    site = np.repeat(np.arange(len(s.sizes)), s.sizes)
    x, (intercept, slope, noise) = _features(len(site), random), _sites(s, len(s.sizes), random)
    means = intercept[site] + slope[site] * _signal(x)
    y = means + noise[site] * random.normal(size=len(site))
    y = 1.0 * (random.random(len(site)) < expit(means)) if s.task == "binary" else y
    new = _features(NEW_ROWS, random), _sites(s, NEW_SITES, random)

    def scored(columns: int, names: tuple[str, ...]) -> tuple[PooledSites, dict[str, Floats]]:
        own, scores = x[:, : columns + 1], []
        for rows in (site == at for at in range(len(s.sizes))):
            outputs = own[rows] @ _fit(own[~rows], y[~rows], s.task)
            predictions = Predictions.from_outputs(task, outputs[:, None])
            pool = Pool(np.flatnonzero(rows), Outcome(y[rows]), predictions, None)
            scores.append(SiteScore.of([pool], names, np.arange(len(y))))
        truths = _truths(s, _fit(own, y, s.task), *new)
        return PooledSites.of(scores, task, has_intervals=True), truths

    def centre(name: str, values: Floats) -> float:
        scale = Scale(*task.metric(name).bounds)
        return float(scale.back(scale.of(values).mean()))

    names = METRICS[s.task]
    pooled, truths = scored(FEATURES, names)
    for name in names:
        truth, value = centre(name, truths[name]), pooled.score.metrics[name]
        if value is None or name not in pooled.score.intervals:
            continue
        low, high = pooled.score.intervals[name]
        plain = np.mean([its.score.metrics[name] or 0 for its in pooled.sites if its.has(name)])
        yield name, "covers", low <= truth <= high
        if ends := pooled.new_site.get(name):
            yield name, "new site", np.mean((ends[0] <= truths[name]) & (truths[name] <= ends[1]))
        yield name, "bias", value - truth
        yield name, "error", abs(value - truth)
        yield name, "error of mean", abs(plain - truth)

    name = names[0]
    rival, its_truths = scored(RIVAL_FEATURES, names[:1])
    found = compare_pooled(("a", pooled), ("b", rival), task.metric(name), are_same=False)
    if found.interval:
        truth = centre(name, truths[name]) - centre(name, its_truths[name])
        yield name, "difference", found.interval[0] <= truth <= found.interval[1]


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=300)
    parser.add_argument("--settings", choices=["development", "confirmation"])
    options, _ = parser.parse_known_args(arguments)
    chosen = {"development": DEVELOPMENT, "confirmation": CONFIRMATION}
    columns = ("covers", "new site", "difference", "bias", "error", "error of mean")
    print(f"{'':50}" + "".join(f"{column:>14}" for column in columns))
    for title, setting in chosen.get(options.settings, DEVELOPMENT | CONFIRMATION).items():
        results = defaultdict(list)
        for seed in range(options.studies):
            for name, column, result in study(setting, np.random.default_rng(seed)):
                results[name, column].append(result)
        for name in METRICS[setting.task]:
            cells = (f"{np.mean(its):.3f}" if (its := results[name, c]) else "" for c in columns)
            print(f"{title:31}{name:19}" + "".join(f"{cell:>14}" for cell in cells), flush=True)

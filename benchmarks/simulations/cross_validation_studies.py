"""Simulated cross-validated studies, with the true score of the model refitted on all rows.

Each study has two models. Each sees its own noisy copy of the same features, so neither is better
on average.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.signal import lfilter
from scipy.special import expit, logit, ndtri
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from heldout.core.arrays import Floats, Integers
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions, average
from heldout.core.task import task_for
from heldout.ensemble.members import weighted
from heldout.ensemble.weights import stacked_weights
from heldout.evaluation.subgroups import equal_parts
from heldout.metrics.across_splits import Design
from heldout.metrics.targets import reported, scorer_for

SEED = 0
GROUP_SIZE = 5
DEPENDENCE = 0.5  # The correlation within a group, or of one row with the next in time.
SIGNALS = {"no": 0.0, "weak": 0.7, "strong": 2.2, "near-perfect": 12.0}  # The log-odds' sd.
NEW_PERIODS = 60
THRESHOLD = 0.5
INNER_FOLDS = 5
BOOSTING_ROUNDS, LEARNING_RATE = 25, 0.3


@dataclass(frozen=True)
class Setting:
    rows: int
    features: int
    learner: str
    signal: str
    positives: float | None
    """None for regression."""
    groups: bool = False
    kind: str = "shuffled"
    repeats: int = 3
    folds: int | None = 5
    """Or periods. None tests a random fifth in each repeat."""
    between: float = 0.0
    """How much periods differ: the sd of the intercept, and of the signal's logarithm."""
    shared: float = 0.9
    """The correlation of the two models' features."""

    @property
    def task(self):
        return task_for("regression" if self.positives is None else "binary")

    @property
    def units(self) -> Integers:
        return np.arange(self.rows) // (GROUP_SIZE if self.groups else 1)

    def __str__(self) -> str:
        outcome = "regression" if self.positives is None else f"{self.positives:.0%} positive"
        text = f"{self.rows} rows, {self.features} features, {self.learner}, {self.signal} signal"
        return f"{text}, {outcome}" + ", groups" * self.groups


@dataclass(frozen=True)
class Study:
    labels: Floats
    units: Integers
    design: Design
    predictions: list[list[Predictions]]
    """Of each model, in each split."""
    truths: list[dict[str, Floats]]
    """Each refitted model's metrics on new rows: one value, or one for each new period."""


class Population:
    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.random = np.random.default_rng([SEED, zlib.crc32(repr(setting).encode())])
        slopes = 1 / np.arange(1, setting.features + 1)
        self.slopes = slopes / np.linalg.norm(slopes) * SIGNALS[setting.signal]

    def studies(self, runs: int, metrics: list[str]) -> Iterator[Study]:
        s = self.setting
        while runs:
            places = s.folds + 1 if s.kind == "periods" else 1
            place = np.arange(s.rows) * places // s.rows
            views, labels = self.draw(self.random.normal(size=(places, 2))[place], dependent=True)
            tested, fitted = self.split(labels, s.units, place)
            if s.positives and any(np.ptp(labels[rows]) == 0 for rows in tested):
                continue  # A study with a one-class test set has no AUC.
            runs -= 1
            if runs % 50 == 0:  # Or the chance in one set of new rows would shift every truth.
                vars(self).pop("new_rows", None)
            scored = np.flatnonzero(np.any(tested, axis=0))
            rows = [np.flatnonzero(its[scored]) for its in tested]
            rounds = np.arange(len(rows)).reshape(-1, s.folds or 1).tolist()
            design = Design(s.kind, rows, rounds, np.sum(tested) / np.sum(fitted))
            units = np.unique(s.units[scored], return_inverse=True)[1]
            if s.kind == "periods":
                units = equal_parts(scored, min(30, int(len(scored) ** 0.5)))

            predictions, truths = [], []
            for view in views:
                fit = {"ridge": ridge, "tree": tree, "stack": stack}[s.learner]
                *models, refit = fit(self, view, labels, [*fitted, np.ones(s.rows, bool)])
                predictions.append([m(view[its]) for m, its in zip(models, tested, strict=True)])
                truths.append(self.truth(refit, metrics))
            yield Study(labels[scored], units, design, predictions, truths)

    def draw(self, places: Floats, *, dependent: bool) -> tuple[list[Floats], Floats]:
        """Return each model's features and the labels, given two effects of each row's period."""
        s, rows = self.setting, len(places)

        def noise(columns: int) -> Floats:
            own = self.random.standard_normal((rows, columns), np.float32)
            if dependent and s.groups:
                of_group = self.random.normal(size=(rows // GROUP_SIZE, columns))
                return mixed(of_group.repeat(GROUP_SIZE, axis=0), own, DEPENDENCE)
            if dependent and s.kind == "periods":
                return lfilter([(1 - DEPENDENCE**2) ** 0.5], [1, -DEPENDENCE], own, axis=0)
            return own

        features = noise(s.features)
        views = [mixed(features, noise(s.features), s.shared).astype(np.float32) for _ in "ab"]
        shift, strength = s.between * places.T
        signal, errors = features @ self.slopes * np.exp(strength) + shift, noise(1)[:, 0]
        if s.positives is None:
            return views, signal / 2 + errors
        return views, 1.0 * (signal + 1.7 * errors > self.cut)  # About a logistic's spread.

    @cached_property
    def cut(self) -> float:
        return -ndtri(self.setting.positives) * np.hypot(SIGNALS[self.setting.signal], 1.7)

    def split(self, labels: Floats, units: Integers, place: Integers) -> tuple[list, list]:
        """Return the tested rows and the fitted rows of each split."""
        s = self.setting
        if s.kind == "periods":
            periods = range(1, s.folds + 1)
            return [place == at for at in periods], [place < at for at in periods]
        tested = []
        for _ in range(s.repeats):
            fold = self.deal(labels, units, s.folds or 5)
            tested += [fold == at for at in range(s.folds or 1)]
        return tested, [~rows for rows in tested]

    def deal(self, labels: Floats, units: Integers, folds: int) -> Integers:
        """Return each row's fold. Units stay together, and the classes are balanced."""
        units = np.unique(units, return_inverse=True)[1]
        events = np.bincount(units, labels) * bool(self.setting.positives)
        return np.argsort(-events + self.random.random(len(events)) / 2).argsort()[units] % folds

    @cached_property
    def new_rows(self) -> tuple[Floats, Floats, list[slice]]:
        s = self.setting
        if s.between:
            size = s.rows // s.folds
            even = ndtri((np.arange(NEW_PERIODS) + 0.5) / NEW_PERIODS)
            places = np.column_stack([self.random.permutation(even), even]).repeat(size, axis=0)
        else:
            size = max(20_000, 30 * s.rows)
            places = np.zeros((size, 2))
        views, labels = self.draw(places, dependent=False)
        return views[0], labels, [slice(at, at + size) for at in range(0, len(labels), size)]

    def truth(self, model, metrics: list[str]) -> dict[str, Floats]:
        features, labels, periods = self.new_rows
        predictions, values = model(features), []
        for rows in periods:
            scorer = scorer_for(Outcome(labels[rows]), predictions.take(rows), THRESHOLD)
            values.append(
                reported(scorer.measure(np.ones((1, len(labels[rows]))), metrics).metrics)
            )
        return {name: np.array([its[name] for its in values], float) for name in metrics}


def mixed(common: Floats, own: Floats, correlation: float) -> Floats:
    return correlation**0.5 * common + (1 - correlation) ** 0.5 * own


def ridge(population: Population, features: Floats, labels: Floats, subsets: list) -> list:
    """Fit a linear or logistic regression with an L2 penalty to each subset of the rows."""
    s = population.setting
    terms = np.column_stack([np.ones(len(labels)), features])
    penalty = np.diag([0.0] + [s.features / (4 if s.positives else 1)] * s.features)
    fits = []
    for rows in reversed(subsets):
        x, y = terms[rows], labels[rows]
        start = fits[-1] if fits else np.zeros(terms.shape[1])
        fits.insert(0, logistic(x, y, penalty, start) if s.positives else linear(x, y, penalty))

    def model(weights: Floats):
        slopes = weights[1:, None].astype(np.float32)
        return lambda x: Predictions.from_outputs(s.task, (x @ slopes).astype(float) + weights[0])

    return [model(weights) for weights in fits]


def linear(x: Floats, y: Floats, penalty: Floats) -> Floats:
    return np.linalg.solve(x.T @ x + penalty, x.T @ y)


def logistic(x: Floats, y: Floats, penalty: Floats, weights: Floats) -> Floats:
    """Newton's method, which keeps its curvature while the steps are small."""
    step = np.inf
    for steps in range(200):
        p = expit(x @ weights)
        if np.abs(step).max() > 0.2 or steps % 10 == 0:
            scaled = x * np.sqrt(p * (1 - p))[:, None]
            inverse = np.linalg.inv(scaled.T @ scaled + penalty + 1e-6 * np.eye(len(weights)))
        step = inverse @ (x.T @ (y - p) - penalty @ weights)
        weights = weights + step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-4:
            break
    return weights


def tree(population: Population, features: Floats, labels: Floats, subsets: list) -> list:
    """Fit one tree to each subset. It tries few features at a node, so no two fits are alike."""
    task, state = population.setting.task, np.random.RandomState(population.random.integers(2**31))

    def model(rows):
        fit = DecisionTreeRegressor(min_samples_leaf=10, max_features="sqrt", random_state=state)
        with config_context(skip_parameter_validation=True):
            fit.fit(features[rows], labels[rows], check_input=False)
        return lambda x: Predictions(task, fit.tree_.predict(x).reshape(-1, 1))

    return [model(rows) for rows in subsets]


def boosting(
    population: Population, features: Floats, labels: Floats, subsets: list, tried: float
) -> list:
    """Boost stumps on all subsets at once. Each round tries a random share of the cuts."""
    task, is_binary = population.setting.task, bool(population.setting.positives)
    cuts = ndtri(np.arange(1, 6) / 6).astype(np.float32)
    sides = (features[:, :, None] > cuts).reshape(len(labels), -1).T.astype(np.float32)
    used, y, every = np.array(subsets, np.float32), labels.astype(np.float32), range(len(subsets))
    base = used @ y / used.sum(axis=1)
    curvature, base = (base * (1 - base), logit(base)) if is_binary else (np.ones_like(base), base)
    above = used @ sides.T
    sizes = np.array([used.sum(axis=1)[:, None] - above, above]) + 5  # An L2 penalty on a leaf.
    outputs, steps = base[:, None] + np.zeros_like(used), np.zeros_like(above)
    for _ in range(BOOSTING_ROUNDS):
        errors = used * (y - (1 / (1 + np.exp(-outputs)) if is_binary else outputs))
        sums = errors @ sides.T
        sums = np.array([errors.sum(axis=1)[:, None] - sums, sums])
        is_tried = population.random.random(above.shape, np.float32) < tried
        best = ((sums**2 / sizes).sum(axis=0) * is_tried).argmax(axis=1)
        low, high = LEARNING_RATE * sums[:, every, best] / sizes[:, every, best] / curvature
        outputs += low[:, None] + (high - low)[:, None] * sides[best]
        base = base + low
        steps[every, best] += high - low

    def model(start: float, step: Floats):
        (taken,) = step.nonzero()
        column, cut = taken // len(cuts), cuts[taken % len(cuts)]
        return lambda x: Predictions.from_outputs(
            task, ((x[:, column] > cut) @ step[taken, None] + start).astype(float)
        )

    return [model(*its) for its in zip(base, steps, strict=True)]


def stack(population: Population, features: Floats, labels: Floats, subsets: list) -> list:
    """Do as `heldout init` writes: stack unlike models on their inner folds' predictions.

    The regression is then fitted to all of a subset, and the boosted models average their fits.
    """
    inner = np.full((len(subsets), len(labels)), -1)
    for folds, rows in zip(inner, subsets, strict=True):
        folds[rows] = population.deal(labels[rows], population.setting.units[rows], INNER_FOLDS)
    fitted = [(folds >= 0) & (folds != at) for folds in inner for at in range(INNER_FOLDS)]
    fits = {
        "linear": ridge(population, features, labels, [*fitted, *subsets]),
        "greedy": boosting(population, features, labels, fitted, tried=1),
        "random": boosting(population, features, labels, fitted, tried=0.1),
    }

    def model(at: int):
        own = {name: its[at * INNER_FOLDS :][:INNER_FOLDS] for name, its in fits.items()}
        held = [np.flatnonzero(inner[at] == fold) for fold in range(INNER_FOLDS)]
        out_of_fold = {
            name: Predictions.join([fit(features[r]) for fit, r in zip(its, held, strict=True)])
            for name, its in own.items()
        }
        weights = stacked_weights(out_of_fold, Outcome(labels[np.concatenate(held)]))
        own["linear"] = [fits["linear"][len(fitted) + at]]
        return lambda x: weighted(
            {name: average([fit(x) for fit in its]) for name, its in own.items()}, weights
        )

    return [model(at) for at in range(len(subsets))]

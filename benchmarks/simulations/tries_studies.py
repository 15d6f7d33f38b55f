"""Simulated users, who try many things on one table and keep the best, and the truth of each try.

The features are normal and the models linear, so a model's true AUC follows from its weights.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from scipy.special import ndtr, ndtri

from heldout.core.arrays import Floats, Integers

COLUMNS, FOLDS = 50, 5
SIGNALS = {"no": 0.0, "weak": 0.4, "strong": 0.8}
"""The correlation of the best linear score with the outcome's latent value."""


@dataclass(frozen=True)
class Setting:
    user: str
    tries: int
    rows: int
    signal: str
    positives: float | None = 0.4
    """None for regression."""
    repeats: int = 1
    has_inner_folds: bool = True
    is_unstable: bool = False
    """Whether each fit leaves out a random third of its columns."""
    goes_by: str = "validation"
    """Or "test", for a user who runs `final` for every try."""

    def __str__(self) -> str:
        parts = {
            f"{self.tries} tries, {self.rows:,} rows, {self.signal} signal": True,
            f"{self.positives:.0%} positive": self.positives != Setting.positives,
            f"{self.repeats} repeats": self.repeats > 1,
            "no inner folds": not self.has_inner_folds,
            "unstable fits": self.is_unstable,
            "chosen by the test score": self.goes_by == "test",
        }
        return ", ".join(text for text, applies in parts.items() if applies)


USERS = ("unlike", "alike", "greedy", "forward", "seeds", "one clearly best")
TUNING = [
    *(
        Setting(user, tries, rows, signal)
        for user, (tries, rows), signal in product(
            USERS[:5], [(3, 150), (20, 150), (40, 600)], ("no", "strong")
        )
    ),
    *(Setting(USERS[5], tries, 300, "strong") for tries in (3, 20)),
    *(Setting(user, 20, 150, "weak", has_inner_folds=False) for user in ("unlike", "greedy")),
    *(Setting(user, 20, 150, "weak", goes_by="test") for user in ("unlike", "greedy")),
    *(Setting("greedy", 45, 110, signal) for signal in SIGNALS),
    *(Setting("forward", 40, 110, signal) for signal in ("no", "weak")),
    Setting("unlike", 40, 110, "strong"),
    Setting("greedy", 50, 100, "weak"),
]
_SIZES = [(2, 120), (8, 100), (50, 200), (15, 500), (30, 2000)]
CONFIRMING = [
    *(
        Setting(user, tries, rows, list(SIGNALS)[(at + shift + 1) % 3])
        for shift, user in enumerate(USERS[:5])
        for at, (tries, rows) in enumerate(_SIZES)
    ),
    *(Setting(user, 50, 100, "no") for user in ("unlike", "greedy", "forward")),
    Setting("greedy", 50, 100, "strong"),
    Setting("unlike", 12, 120, "no"),
    *(Setting(USERS[5], tries, rows, "strong") for tries, rows in _SIZES[1:]),
    *(
        Setting(user, 12, 200, signal, **design)
        for user, signal in (("unlike", "no"), ("greedy", "weak"))
        for design in (
            {"positives": 0.15},
            {"repeats": 3},
            {"has_inner_folds": False},
            {"is_unstable": True},
            {"goes_by": "test"},
        )
    ),
]


@dataclass(frozen=True)
class Try:
    test: list[tuple[Integers, Floats]]
    """Each split's test rows, and their predictions."""
    scores: dict[str, float]
    """The mean validation and test scores."""
    columns: Integers
    refit: tuple[Floats, float]
    """The slopes and the intercept of the model that is fitted to all rows."""


def auc(labels: Floats, scores: Floats) -> float:
    positives = labels.sum()
    ranks = labels[scores.argsort()] @ np.arange(len(labels))
    return (ranks - positives * (positives - 1) / 2) / (positives * (len(labels) - positives))


class Table:
    def __init__(
        self, setting: Setting, random: np.random.Generator, features: Floats, labels: Floats
    ) -> None:
        self.setting, self.random, self.features, self.labels = setting, random, features, labels
        self.folds = self.deal()

    def score(self, splits: list[tuple[Integers, Floats]]) -> float:
        """Return what the user goes by: the AUC or, for a number, the negative RMSE."""
        if self.setting.positives:
            return float(np.mean([auc(self.labels[rows], its) for rows, its in splits]))
        errors = (np.mean((self.labels[rows] - its) ** 2) ** 0.5 for rows, its in splits)
        return -float(np.mean(list(errors)))

    def deal(self) -> list[tuple[Integers, Integers]]:
        """Return each split's test rows, and the inner fold of each row."""

        def folds_of(rows: Integers) -> Integers:
            folds = np.full(len(self.labels), -1)
            classes = self.labels[rows] * bool(self.setting.positives)
            order = np.argsort(classes + self.random.random(len(rows)) / 2)
            folds[rows[order]] = np.arange(len(rows)) % FOLDS
            return folds

        repeats = [folds_of(np.arange(len(self.labels))) for _ in range(self.setting.repeats)]
        return [
            (np.flatnonzero(outer == fold), folds_of(np.flatnonzero(outer != fold)))
            for outer, fold in product(repeats, range(FOLDS))
        ]

    def run(self, columns: Integers, folds: list | None = None) -> Try:
        """Cross-validate a ridge regression on some columns, as heldout would."""
        s, x, y = self.setting, self.features[:, columns], self.labels
        inner = np.array([its for _, its in folds or self.folds])
        held_out = inner[:, None] == np.arange(FOLDS if s.has_inner_folds else 1)[:, None]
        fitted = (inner >= 0)[:, None] & ~held_out
        outer = inner >= 0 if s.has_inner_folds else fitted[:, 0]
        masks = np.vstack([*fitted, outer, np.ones(len(y))])

        sizes = masks.sum(axis=1, keepdims=True)
        means, share = masks @ x / sizes, masks @ y[:, None] / sizes
        products = (masks @ (x[:, :, None] * x[:, None]).reshape(len(x), -1)) / sizes
        spread = products.reshape(len(masks), len(columns), -1) - means[:, :, None] * means[:, None]
        links = masks @ (x * y[:, None]) / sizes - means * share
        weights = np.linalg.solve(spread + 0.1 * np.eye(len(columns)), links[..., None])[..., 0]
        if s.is_unstable:
            weights *= np.where(self.random.random(weights.shape) < 1 / 3, 0.01, 1)
        intercepts = share - (weights * means).sum(axis=1, keepdims=True)
        scores = weights @ x.T + intercepts

        of_inner = scores[: -len(inner) - 1].reshape(held_out.shape)
        validation = [
            (np.flatnonzero(rows.any(axis=0)), (its * rows).sum(axis=0)[rows.any(axis=0)])
            for rows, its in zip(held_out, of_inner, strict=True)
        ]
        test = [
            (rows, its[rows])
            for (rows, _), its in zip(folds or self.folds, scores[-len(inner) - 1 :], strict=False)
        ]
        found = {"validation": self.score(validation), "test": self.score(test)}
        return Try(test, found, columns, (weights[-1], intercepts[-1, 0]))

    def search(self) -> list[Try]:
        s, random = self.setting, self.random
        order = random.permutation(COLUMNS)
        match s.user:
            case "unlike":
                return [self.run(random.permutation(COLUMNS)[:6]) for _ in range(s.tries)]
            case "alike":  # Eight columns in common, and two others.
                others = (random.permutation(order[8:])[:2] for _ in range(s.tries))
                return [self.run(np.r_[order[:8], its]) for its in others]
            case "seeds":
                return [self.run(order[:10], self.deal()) for _ in range(s.tries)]
            case "one clearly best":
                sets = [5 + random.permutation(COLUMNS - 5)[:5] for _ in range(s.tries)]
                sets[random.integers(s.tries)] = np.arange(5)
                return list(map(self.run, sets))
        # Add a column at a time: any that helps or, going forward, the best of ten.
        kept, tries, step = order[:0], [], 1 if s.user == "greedy" else 10
        for start in range(0, s.tries, step):
            columns = order[start : min(start + step, s.tries)]
            found = [self.run(np.r_[kept, column]) for column in columns]
            best = self.best_of([*found, *tries])
            kept = np.r_[kept, columns[best : best + 1]]
            tries += found
        return tries

    def best_of(self, tries: list[Try]) -> int:
        return int(np.argmax([its.scores[self.setting.goes_by] for its in tries]))


def tables(setting: Setting, runs: int) -> Iterator[Table]:
    random, slopes = np.random.default_rng(zlib.crc32(repr(setting).encode())), _slopes(setting)
    for _ in range(runs):
        features = random.normal(size=(setting.rows, COLUMNS))
        noise = (1 - slopes @ slopes) ** 0.5 * random.normal(size=setting.rows)
        labels = 1.0 * (features @ slopes + noise > -ndtri(setting.positives))
        yield Table(setting, random, features, labels)


def true_auc(setting: Setting, its: Try) -> float:
    weights, _ = its.refit
    correlation = weights @ _slopes(setting)[its.columns] / np.linalg.norm(weights)
    return float(np.interp(correlation, *_aucs(setting.positives)))


def _slopes(setting: Setting) -> Floats:
    slopes = 1 / np.arange(1, COLUMNS + 1) ** 0.75
    if setting.user == "one clearly best":
        slopes[5:] = 0
    return SIGNALS[setting.signal] * slopes / np.linalg.norm(slopes)


@cache
def _aucs(positives: float) -> tuple[Floats, Floats]:
    """Return some correlations of a score with the latent value, and the AUC at each."""
    correlations = np.linspace(-0.95, 0.95, 191)
    scores = ndtri((np.arange(4000) + 0.5) / 4000)
    spread = np.sqrt(1 - correlations**2)[:, None]
    risks = ndtr((correlations[:, None] * scores + ndtri(positives)) / spread)
    below = (1 - risks).cumsum(axis=1) - (1 - risks) / 2
    return correlations, (risks * below).sum(axis=1) / risks.sum(axis=1) / (1 - risks).sum(axis=1)

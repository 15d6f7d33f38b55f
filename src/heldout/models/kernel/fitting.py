"""Ridge regression on random sine waves of the inputs, which approximates a Matérn 3/2 kernel.

The usual form keeps its training rows, and so would every export. This one keeps none.
"""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from pydantic import ConfigDict
from scipy.linalg import eigh
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from heldout.core.arrays import Floats, Integers
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import AnyTask, Task
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing, Scaling
from heldout.models.prepared import Prepared
from heldout.storage.records import Provenance, Record, Stored

MOST_ROWS = 50_000
_PENALTIES = np.logspace(-6, 2, 17)
_ROUNDS, _LARGEST_BLOCK, _BATCH = 3, 256, 2048


class Target(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    frequencies: bytes
    """float32, of shape (inputs, frequencies)."""
    weights: list[list[float]]
    """Of shape (cosines and then sines, outputs)."""
    intercepts: list[float]

    def outputs(self, inputs: Floats) -> Floats:
        frequencies = np.frombuffer(self.frequencies, "<f4").reshape(inputs.shape[1], -1)
        return np.asarray(_waves(inputs, frequencies) @ np.array(self.weights) + self.intercepts)


class StoredKernel(Stored):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    task: AnyTask
    targets: list[Target]


@dataclass(frozen=True)
class FittedKernel:
    stored: StoredKernel
    preprocessing: Preprocessing

    def predict(self, rows: pa.Table) -> Predictions:
        outputs = [
            np.hstack([target.outputs(inputs.astype(np.float64)) for target in self.stored.targets])
            for inputs in self.preprocessing.batches(rows, _BATCH)
        ]
        return Predictions.from_outputs(self.stored.task, np.vstack(outputs))

    def save(self, folder: Path, provenance: Provenance) -> None:
        self.stored.save(folder / "kernel.json", provenance)


def fit_kernel(train: Prepared, frequencies: int, seed: int) -> FittedKernel:
    train.require_features()
    if len(train.outcome) > MOST_ROWS:
        raise HeldoutError(
            f"A kernel model takes at most {MOST_ROWS:,} training rows, and there are "
            f"{len(train.outcome):,}. Use a network or boosted trees."
        )
    inputs, random = train.inputs.unpack().astype(np.float64), np.random.default_rng(seed)
    groups, targets = train.groups, []
    tasks = train.task.targets.values() or [train.task]
    for task, (known, outcome) in zip(tasks, train.outcome.targets(), strict=True):
        if not len(outcome):
            raise HeldoutError("A target has no label among the training rows. Remove that target.")
        own = None if groups is None else groups[known]
        targets.append(_fit_target(inputs[known], outcome, task, own, frequencies, random))
    return FittedKernel(StoredKernel(task=train.task, targets=targets), train.preprocessing)


def _fit_target(
    inputs: Floats,
    outcome: Outcome,
    task: Task,
    groups: Integers | None,
    count: int,
    random: np.random.Generator,
) -> Target:
    weights = np.ones(len(outcome)) if outcome.fit_weights is None else outcome.fit_weights
    scaling = Scaling() if task.has_classes else Scaling.fit(outcome.values, weights=weights)
    goals = scaling.apply(outcome.values)[:, None]
    if task.has_classes:  # Least squares on an indicator of each class, or of the positive one.
        goals = (goals == np.arange(len(task.classes))[-task.n_outputs :]).astype(np.float64)
    goals = goals - np.average(goals, axis=0, weights=weights)
    frequencies, slopes, held_out = _fit_waves(inputs, goals, weights, groups, count, random)
    if task.has_classes:
        link, intercepts = _to_log_odds(held_out, outcome.values, weights, len(task.classes))
    else:
        link, intercepts = np.array([[scaling.scale]]), np.array([scaling.center])
    return Target(
        frequencies=frequencies.astype("<f4").tobytes(),
        weights=(slopes @ link).tolist(),
        intercepts=intercepts.tolist(),
    )


def _fit_waves(
    inputs: Floats,
    goals: Floats,
    weights: Floats,
    groups: Integers | None,
    count: int,
    random: np.random.Generator,
) -> tuple[Floats, Floats, Floats]:
    """Return the frequencies, the waves' slopes, and each row's prediction without that row.

    Each further round stretches the inputs along which the last fit was steep, as in
    Radhakrishnan et al. (2024), and is kept if it does better.
    """
    directions, heights = _draw_waves(inputs.shape[1], count, random)
    root = np.sqrt(weights)[:, None]
    together = [] if groups is None else list(_blocks(groups))

    stretch, fits, least = np.ones(inputs.shape[1]), [], np.inf
    for _ in range(_ROUNDS):
        width = 2 * np.sqrt(2 * inputs.var(axis=0) @ stretch**2) or 1  # Twice the usual distance.
        frequencies = (stretch[:, None] / width * directions).astype(np.float32).astype(np.float64)
        waves = _waves(inputs, frequencies)
        slopes, errors = _ridge(waves * heights * root, goals * root, together)
        if (loss := np.square(errors).sum()) >= least:
            break
        least, slopes = loss, slopes * heights[:, None]
        fits.append((frequencies, slopes, goals - errors / root))
        cosines, sines = np.hsplit(waves, 2)
        gradients = ((cosines * s[count:] - sines * s[:count]) @ frequencies.T for s in slopes.T)
        stretch = sum(weights @ np.square(its) for its in gradients) ** 0.25
    return fits[-1]


def _draw_waves(inputs: int, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Return the frequencies for a kernel of width 1, and the height of each cosine and sine.

    The kernel is a mixture of Gaussian ones. Drawing their widths evenly on a log scale, and then
    weighting them, gives the fine detail more waves than plain draws would.
    """
    sharpness = 2 ** random.uniform(-1, 3.5, count)
    power = sharpness**-3 * np.exp(-1.5 / sharpness**2)
    heights = np.tile(np.sqrt(power / power.sum()), 2)
    return random.normal(size=(inputs, count)) * sharpness, heights


def _waves(inputs: Floats, frequencies: np.ndarray) -> Floats:
    angles = (inputs @ frequencies).astype(np.float32)  # Their sines are ten times as fast.
    return np.hstack([np.cos(angles), np.sin(angles)], dtype=np.float64)


def _ridge(features: Floats, goals: Floats, together: list[Integers]) -> tuple[Floats, Floats]:
    """Return the slopes and the held-out errors, at the penalty where those are least.

    Each row is held out in turn, with any that are `together` with it. That needs no further fit.
    """
    is_wide = len(features) < features.shape[1]  # The smaller of two matrices will do.
    values, vectors = eigh(
        features @ features.T if is_wide else features.T @ features, driver="evd"
    )
    inverse = 1 / (values.clip(0) + _PENALTIES[:, None])
    # At each penalty, the fitted values are basis @ diag(kept) @ basis.T @ goals.
    basis, kept = (vectors, values * inverse) if is_wide else (features @ vectors, inverse)
    along = basis.T @ goals
    residuals = goals - np.stack([(kept * its) @ basis.T for its in along.T], axis=-1)
    errors = residuals / (1 - kept @ np.square(basis).T)[:, :, None]
    for rows in together:
        own = (basis[rows] * kept[:, None]) @ basis[rows].T
        errors[:, rows] = np.linalg.solve(np.eye(len(rows)) - own, residuals[:, rows])
    best = np.square(errors).sum(axis=(1, 2)).argmin()
    slopes = vectors @ (inverse[best, :, None] * along)
    return features.T @ slopes if is_wide else slopes, errors[best]


def _blocks(groups: Integers) -> Iterator[Integers]:
    """Yield the rows of each group that has several. A large one comes in parts."""
    for rows in np.split(groups.argsort(kind="stable"), np.bincount(groups).cumsum()):
        if len(rows) > 1:
            yield from np.array_split(rows, math.ceil(len(rows) / _LARGEST_BLOCK))


def _to_log_odds(
    held_out: Floats, labels: Floats, weights: Floats, classes: int
) -> tuple[Floats, Floats]:
    """Fit the link on held-out predictions. Half a row of each class allows for absent ones."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        link = LogisticRegression(C=10).fit(
            np.vstack([held_out, np.zeros((classes, held_out.shape[1]))]),
            np.append(labels, np.arange(classes)),
            np.append(weights, np.full(classes, 0.5)),
        )
    return link.coef_.T, link.intercept_

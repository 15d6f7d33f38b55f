"""Small studies with several splits, for the tests of their one interval."""

from dataclasses import dataclass

import numpy as np

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.metrics.across_splits import Design, score_across
from heldout.metrics.bootstrap import Bootstrap
from tests.support.predictions import BINARY, TASKS, predicted

SEVERAL = task_for("binary", targets={"x": BINARY, "y": BINARY})
KINDS = [*TASKS, "several"]


@dataclass
class Splits:
    task: object
    labels: np.ndarray
    design: Design
    thresholds: list
    bootstrap: Bootstrap
    random: np.random.Generator

    @classmethod
    def of(cls, task="binary", *, rows=60, folds=3, repeats=2, kind="shuffled", group=1, seed=0):
        """Classes take turns, so each fold has all of them. One fold means a random half."""
        random, every = np.random.default_rng(seed), np.arange(rows)
        task = SEVERAL if task == "several" else TASKS[task]
        labels = 1.0 * (every % len(task.classes or "ab"))
        if task.targets:
            labels = np.column_stack([labels, np.where(every % 5, 1 - labels, np.nan)])
        elif not task.has_classes:
            labels = random.normal(size=rows)
        splits = []
        for _ in range(repeats):
            of_row = random.permutation(-(-rows // 6))[every // 6] % max(folds, 2)
            splits += [np.flatnonzero(of_row == fold) for fold in range(folds)]
        scored = np.unique(np.concatenate(splits))
        rounds = np.arange(len(splits)).reshape(repeats, folds).tolist()
        design = Design(
            kind, [scored.searchsorted(s) for s in splits], rounds, 1 / max(folds - 1, 1)
        )
        cuts = random.uniform(0.4, 0.6, (len(splits), 2)).tolist()
        thresholds = [
            dict(zip("xy", its, strict=True))
            if task.targets
            else its[0]
            if task is BINARY
            else None
            for its in cuts
        ]
        bootstrap = Bootstrap(np.arange(len(scored)) // group, 2000)
        return cls(task, labels[scored], design, thresholds, bootstrap, random)

    def model(self, noise=1.0, signal=1.0, *, stable=False):
        """Return predictions in each split. A stable model gives a row the same in all of them."""
        labels, task = np.nan_to_num(self.labels), self.task
        if task.has_an_output_per_class:
            labels = np.eye(task.n_outputs)[labels.astype(int)]
        centres = signal * (2 * labels - 1 if task.has_classes else labels).reshape(len(labels), -1)
        errors, found = self.random.normal(size=centres.shape), []
        for rows in self.design.rows:
            errors = errors if stable else self.random.normal(size=centres.shape)
            found.append(Predictions.from_outputs(task, (centres + noise * errors)[rows]))
        return found

    def baseline(self):
        """Its constant differs a little between the splits, as a real one's does."""
        constant = np.array(self.task.baseline(Outcome(self.labels)))
        found = []
        for rows in self.design.rows:
            moved = constant + self.random.uniform(0, 0.05, len(constant))
            moved /= moved.sum() if self.task.has_an_output_per_class else 1
            found.append(predicted([moved] * len(rows), self.task))
        return found

    def score(self, *models, names=None, pooled=False):
        predictors = [(model, names or self.task.metric_names) for model in models]
        given = Outcome(self.labels), predictors, self.thresholds, self.design, self.bootstrap
        return score_across(*given, pooled=pooled)


def varied(seed):
    """Return a study of any task and design."""
    random = np.random.default_rng(seed)
    kind = ["shuffled", "shuffled", "sites", "periods"][seed // len(KINDS) % 4]
    return Splits.of(
        KINDS[seed % len(KINDS)],
        rows=int(random.choice([24, 60, 150])),
        folds=int(random.integers(1 if kind == "shuffled" else 2, 5)),
        repeats=int(random.integers(1, 4)) if kind == "shuffled" else 1,
        kind=kind,
        group=int(random.choice([1, 3])),
        seed=seed,
    )

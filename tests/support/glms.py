"""Fitting a glm to a whole table, in this process."""

import math
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from heldout.features.preprocessing import Preprocessing
from heldout.models.glm.kind import Glm
from heldout.models.learner import FitContext
from heldout.models.prepared import Prepared
from heldout.report.spreadsheets import write_coefficients
from tests.support.samples import samples_of

TARGETS = {"binary": "y", "multiclass": "kind", "regression": "amount"}


def made_up(seed=0, rows=300):
    """Three targets that follow `x`, a long-tailed `dose`, `ward` and a patient's own level."""
    random = np.random.default_rng(seed)
    x, dose = random.normal(50, 10, rows), random.lognormal(-3, 1, rows)
    ward, patient = random.choice(list("abc"), rows, p=[0.2, 0.6, 0.2]), np.arange(rows) // 5
    signal = (x - 50) / 12 + 3 * dose + (ward == "c") + random.normal(0, 0.5, rows)[patient]
    noisy = signal + random.logistic(size=rows)
    return pd.DataFrame(
        {
            "x": x,
            "dose": dose,
            "ward": ward,
            "patient": patient,
            "y": (noisy > 0.5).astype(int),
            "kind": np.array(["k0", "k1", "k2"])[np.digitize(noisy, [-0.5, 1.5])],
            "amount": 100 + 20 * noisy,
        }
    )


class Fit:
    def __init__(self, table, task="binary", groups=None, data=None, split=None, **keys):
        table = pd.DataFrame(table)
        features = [name for name in table if name not in (*TARGETS.values(), "patient")]
        data = {"target": TARGETS[task], "task": task, "features": features} | (data or {})
        table = table.assign(id=[f"r{row:06}" for row in range(len(table))])
        self.samples = samples_of(table, split, id="id", **data)
        groups = None if groups is None else np.asarray(groups)
        model = Glm(kind="glm", **keys)
        own = Preprocessing.fit(self.samples).for_model(model.columns)
        train = Prepared.of(self.samples, own, groups)
        context = FitContext(0, 1, Path(), "", math.inf)
        self.fitted = model.fit(train, None, context)
        self.stored = self.fitted.stored
        self.problems = " ".join(self.stored.problems)
        self.values = self.fitted.predict(self.samples.table).values

    @property
    def table(self):
        with tempfile.TemporaryDirectory() as folder:
            write_coefficients(Path(folder, "table.csv"), {"m": self.stored})
            return pd.read_csv(Path(folder, "table.csv"), index_col="term")

    @property
    def blank(self):
        return set(self.table.query("estimate != estimate").index)

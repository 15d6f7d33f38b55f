"""How often a glm's 95% intervals hold the true coefficients, with blanks, groups or weights.

    OMP_NUM_THREADS=1 python -m benchmarks.glm_coverage [TABLES] [WORDS IN A SETTING'S NAME]

x and z correlate 0.8, and the outcome depends on x and on a category, but not on z.
"""

import math
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.special import expit, ndtr

from heldout.core.ids import SAMPLE_ID
from heldout.core.samples import Samples
from heldout.core.schema import Schema
from heldout.core.task import task_for
from heldout.features.preprocessing import Preprocessing
from heldout.models.glm.design import nonlinear_terms
from heldout.models.glm.kind import Glm
from heldout.models.learner import FitContext
from heldout.models.prepared import Prepared

ROWS, MISSING = 400, 0.35
TASKS = {
    "logistic": task_for("binary", classes=["0", "1"]),
    "linear": task_for("regression"),
    "Cox": task_for("survival", horizon=1),
}


@dataclass(frozen=True)
class Setting:
    name: str
    missing: tuple[str, ...] = ()
    given: str = ""
    """What the chance of a blank depends on: z, the outcome, or nothing."""
    is_curved: bool = False
    groups: int = 0
    interacts: bool = False
    is_sampled: bool = False
    """Whether only a fifth of the rows with a low outcome, or without an event, are kept."""


SETTINGS = [
    Setting("x missing completely at random", ("x",)),
    Setting("x missing, given z", ("x",), "z"),
    Setting("x and the category missing, given the outcome", ("x", "ward"), "outcome"),
    Setting("a spline's x missing, given the outcome", ("x",), "outcome", is_curved=True),
    Setting("x missing, given z, in 80 groups", ("x",), "z", groups=80),
    Setting("nothing missing, in 10 groups", groups=10),
    Setting("x of an interaction missing, given the outcome", ("x",), "outcome", interacts=True),
    Setting("both parts of an interaction missing", ("x", "ward"), "outcome", interacts=True),
    Setting("weights, and nothing missing", is_sampled=True),
    Setting("weights, and x missing, given z", ("x",), "z", is_sampled=True),
]


def simulate(setting: Setting, task: str, seed: int) -> dict[str, tuple[float, bool]]:
    """Return each term's error, and whether its interval holds the truth."""
    random = np.random.default_rng([seed, SETTINGS.index(setting), list(TASKS).index(task)])
    groups = random.integers(setting.groups, size=ROWS) if setting.groups else np.arange(ROWS)

    def normal() -> np.ndarray:
        """Half of its variance lies between groups."""
        return (random.normal(size=ROWS)[groups] + random.normal(size=ROWS)) / 2**0.5

    z = normal()
    x = 0.8 * z + 0.6 * normal()
    ward = np.array(list("abc"))[np.digitize(0.5 * z + normal(), [0, 1])]
    truth = {"x": 0.7, "z": 0.0, "ward=b": 0.4, "ward=c": 0.8}
    linear = 0.4 * (ward == "b") + 0.8 * (ward == "c") + 0.7 * x
    if setting.interacts:
        truth |= {"x × ward=b": 0.0, "x × ward=c": -1.0}
        linear -= x * (ward == "c")
    if setting.is_curved:
        linear += 1.2 * nonlinear_terms(x, [-1.28, 0, 1.28])[:, 0] - 1.4 * x - 1
    # Errors are correlated within groups, but each has the distribution that the model assumes.
    noise = normal()
    uniform = ndtr(noise)
    if task == "linear":
        columns, outcome = {"y": linear + noise}, linear + noise
    elif task == "logistic":
        outcome = (uniform < expit(linear - 0.5)) * 1
        columns = {"y": outcome.astype(str)}
    else:
        until, lost = -np.log(uniform) * np.exp(-linear), random.exponential(1.5, ROWS)
        outcome = (until <= lost) * 1
        columns = {"y": np.minimum(until, lost), "event": outcome.astype(str)}

    cause = {"": np.zeros(ROWS), "z": z, "outcome": (outcome - outcome.mean()) / outcome.std()}
    chance = 2 * MISSING * expit(1.5 * cause[setting.given])
    features = {"x": x, "z": z, "ward": ward}
    for name, values in features.items():
        columns[name] = pa.array(
            values, mask=(random.random(ROWS) < chance) & (name in setting.missing)
        )
    weights = np.where(setting.is_sampled & (outcome < outcome.mean()), 5.0, 1.0)
    columns["w"], is_kept = weights, random.random(ROWS) < 1 / weights
    schema = Schema(
        task=TASKS[task],
        targets=["y"],
        **({"event": "event", "event_word": "1"} if task == "Cox" else {}),
        id=None,
        weight="w",
        group="group" if setting.groups else None,
        split_column=None,
        features={"x": "numeric", "z": "numeric", "ward": "categorical"},
        unlabelled=0,
        findings=[],
    )
    samples = Samples(pa.table({SAMPLE_ID: np.arange(ROWS).astype(str), **columns}), schema)
    samples, groups = samples.where(is_kept), groups[is_kept]
    splines = ["x"] if setting.is_curved else []
    keys = {
        "formula": "x * ward + z" if setting.interacts else None,
        "splines": splines,
        "knots": 3,
    }
    model = Glm(kind="glm", penalty="none", reference={"ward": "a"}, **keys)
    train = Prepared.of(samples, Preprocessing.fit(samples), groups)
    stored = model.fit(train, None, FitContext(0, 1, Path(), "", math.inf)).stored
    if setting.is_curved:
        # The knots are the table's own, so the truth is the nearest curve with those knots.
        terms = [np.ones(ROWS), x, nonlinear_terms(x, stored.blocks["x"].knots)[:, 0]]
        curve = linear - 0.4 * (ward == "b") - 0.8 * (ward == "c")
        _, truth["x"], truth["x'"] = np.linalg.lstsq(np.column_stack(terms), curve)[0]
    return {
        its.term: (its.estimate - true, its.low <= true <= its.high)
        for its in stored.coefficients
        if (true := truth.get(its.term)) is not None and its.low is not None
    }


def main(tables: str = "100", words: str = "") -> None:
    print("Setting, model: the share of intervals that cover; then each term's, and its mean error")
    for setting in (each for each in SETTINGS if words in each.name):
        for task in TASKS:
            found = [simulate(setting, task, seed) for seed in range(int(tables))]
            means = {t: np.mean([f[t] for f in found if t in f], axis=0) for t in found[0]}
            terms = "  ".join(
                f"{t} {cover:.1%} {error:+.3f}" for t, (error, cover) in means.items()
            )
            overall = np.mean([cover for _, cover in means.values()])
            print(f"{setting.name}, {task}: {overall:.1%};  {terms}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

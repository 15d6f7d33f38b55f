"""From a learner's hazards by the horizon to risks: under competing risks, and at earlier times.

A row's hazard is its own multiple of a baseline, which Breslow's estimate gives.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from heldout.core.arrays import Floats
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.samples import Samples
from heldout.features.preprocessing import Timing
from heldout.metrics.survival.follow_up import FollowUp
from heldout.metrics.survival.incidence import incidence
from heldout.models.learner import Learner

STEPS = 50


def fit_timing(
    learner: Learner, train: Samples, predict: Callable[[], Predictions]
) -> Timing | None:
    """`predict` is for the training rows. Return None if the study asks for no other risks."""
    task, earlier = train.schema.task, train.schema.more_horizons
    learned, outcome = task.for_learners(train.outcome)
    if learned == task and not earlier:
        return None
    horizon = task.settings()["horizon"]
    if given := learner.given_hazards:
        shares = {end: [[given[end] / given[horizon]]] for end in (*earlier, horizon)}
        return Timing(task=task, shares=shares)
    shares, linear = {}, predict().linked()
    for end in (*earlier, horizon):
        times = np.linspace(0, end, 1 + (STEPS if learned.targets else 1))[1:]
        causes = zip(outcome.targets(), linear.T, strict=True)
        columns = [shares_by(times, its, own, horizon) for (_, its), own in causes]
        shares[end] = np.column_stack(columns).tolist()
    return Timing(task=task, shares=shares)


def risks_of(learned: Predictions, timing: Timing | None) -> Predictions:
    if timing is None:
        return learned
    hazards = np.exp(learned.linked().clip(max=50))
    earlier = {time: incidence(hazards, np.array(its)) for time, its in timing.shares.items()}
    risks = earlier.pop(max(earlier))
    own = learned if learned.task == timing.task else Predictions(timing.task, risks[:, None])
    # Each horizon has its own steps, whose rounding must not make a risk fall with time.
    return replace(
        own, earlier={t: np.minimum(its, own.values[:, 0]) for t, its in earlier.items()}
    )


def shares_by(times: Floats, outcome: Outcome, linear: Floats, horizon: float) -> Floats:
    rows = FollowUp(outcome)
    hazards = rows.cumulative_hazards(np.exp((linear - linear.max()).clip(min=-600)))
    total = hazards[rows.steps_until(horizon)]
    return np.asarray(hazards[rows.steps_until(times)] / total if total else times / horizon)

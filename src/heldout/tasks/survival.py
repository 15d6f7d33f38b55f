"""The time to an event, which some rows don't reach. `follow_up` says how labels hold that.

A model's output is the log of the cumulative hazard at the horizon, and its value is the risk.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from heldout.core.arrays import Floats, Integers, Mask
from heldout.core.follow_up import FollowUp, exposures, times_and_events
from heldout.core.sample_size import Outcome, for_events
from heldout.core.task import Task, Terms

if TYPE_CHECKING:
    from torch import nn

    from heldout.core.predictions import Predictions
    from heldout.figures.canvas import Drawing
    from heldout.metrics.curves import Trace
    from heldout.metrics.scorer import Scorer
    from heldout.report.evidence import Evidence

_SUREST = 1e-15
_FEW_CENSORED = 0.05


class Survival(Task):
    horizon: float = 1.0
    """It is not known until the table is read."""

    has_events = predicts_probabilities = True
    calibrations = ("platt",)
    value_name, score_name = "risk", "risk_score"
    metric_names = ("harrell_c", "uno_c", "roc_auc", "brier_score", "ipa")
    costly_metric_names = calibration_metric_names = ("observed_expected", "calibration_slope")
    lower_is_better = ("brier_score",)
    metric_ranges = {
        **dict.fromkeys(metric_names, (0, 1)),
        "ipa": (-math.inf, 1),
        "observed_expected": (0, math.inf),
    }
    headline = "harrell_c"
    terms = Terms(
        beside_the_headline=("harrell_c", "roc_auc", "brier_score", "ipa"),
        per_part=(),
        target="the risk of the event in “{event}” by a time of {horizon:g} in {name}",
        subject="{event} by a time of {horizon:g} ({name})",
        baseline="Kaplan-Meier risk",
        error="how far the risk was from what had happened by the horizon",
        mean_prediction="Mean risk by the horizon",
        loss_name="Poisson loss for proportional hazards up to the horizon",
        regression="a Cox regression",
        linear_predictor="log cumulative hazard at the horizon",
        from_linear_predictor="The risk by the horizon is 1 − exp(−exp of that). The intercept is "
        "the log of the baseline hazard, with Efron's correction for ties.",
        ratio="hazard ratio",
        per_subgroup=("harrell_c", "brier_score", "observed_expected"),
        calibration_axes=("Predicted risk", "Observed risk"),
        outcomes=("no event", "event"),
        why_undefined="there is no event by the horizon, no row outlasts it, or the risks are all "
        "equal or in perfect order",
        platt="a Cox regression on the log cumulative hazard",
        methods_note="The AUC, Brier score, Uno's C and the curves are defined at the horizon, "
        "with inverse probability of censoring weights from the Kaplan-Meier estimate in the "
        "scored rows, taken just before each event. That assumes that censoring is unrelated to "
        "the predictors and the outcome.",
    )

    @property
    def name(self) -> str:
        return f"survival with a horizon of {self.horizon:g}"

    def strata(self, labels: Floats) -> Integers:
        events = times_and_events(labels)[1]
        # Every fold must get each stratum, and none needs a censored row.
        return np.asarray(events & (1 - events.mean() > _FEW_CENSORED), np.intp)

    def baseline(self, labels: Floats) -> list[float]:
        return [FollowUp(labels).risk_by(self.horizon)]

    def events(self, labels: Floats) -> int:
        return int(times_and_events(labels)[1].sum())

    def outlasting(self, labels: Floats) -> int:
        return int((np.abs(labels) > self.horizon).sum())

    def shown(self, label: float) -> str:
        return f"{'censored' if np.signbit(label) else 'event'} at {abs(label):.6g}"

    def errors(self, labels: Floats, values: Floats) -> Floats:
        """Those of the Brier score. If no row outlasts the horizon, there is none to go by."""
        rows = FollowUp(labels)
        weights = rows.weights(rows.survival(rows.once)[1], self.horizon)
        weights *= rows.steps[-1] > self.horizon
        return np.asarray(np.sqrt(weights.T) * (values - (rows.times <= self.horizon)[:, None]))

    def severity(self, labels: Floats) -> Floats:
        """Martingale residuals."""
        rows = FollowUp(labels)
        return np.asarray(rows.events - rows.hazards_lived(rows.times, rows.events))

    def for_training(self, labels: Floats, training: Floats) -> Floats:
        return exposures(labels, training, self.horizon)

    def from_outputs(self, outputs: Floats) -> tuple[Floats, Floats]:
        return -np.expm1(-np.exp(outputs.clip(max=50))), outputs

    def link(self, values: Floats) -> Floats:
        return np.asarray(np.log(-np.log1p(-values.clip(_SUREST, 1 - _SUREST))))

    def line(self, labels: Floats, scores: Floats) -> tuple[float, float]:
        from heldout.metrics.survival.cox import cox_line

        return cox_line(labels, scores, self.horizon)

    def impossible(self, values: Floats) -> Iterator[tuple[Mask, str, str]]:
        yield from super().impossible(values)
        way_out = "Give the probability of the event by the horizon. A hazard goes in risk_score."
        yield values != values.clip(0, 1), "a risk outside [0, 1]", way_out

    def answers(self, labels: Floats, values: Floats) -> tuple[np.ndarray, Floats]:
        (times, events), risks = times_and_events(labels), values[:, 0]
        return risks, np.where(times > self.horizon, risks, events * (1 - risks))

    def by_outcome(self, labels: Floats, target: str) -> dict[str, Mask]:
        events = times_and_events(labels)[1]
        return {"Censored": ~events, "Event": events}

    def rows_needed(self, outcome: Outcome, parameters: int, fit: float) -> dict[str, int]:
        return for_events(outcome.event_share, outcome.baseline[0], parameters, fit)

    def loss(self) -> "nn.Module":
        from heldout.training.losses import HazardLoss

        return HazardLoss()

    def scorer(
        self, labels: Floats, predictions: "Predictions", threshold: float | Floats | None
    ) -> "Scorer":
        from heldout.metrics.survival.scoring import SurvivalScorer

        return SurvivalScorer(labels, predictions, self.horizon)

    def curves(self, labels: Floats, predictions: "Predictions") -> dict[str, Any]:
        from heldout.metrics.survival.curves import curves

        return curves(labels, predictions, self.horizon)

    def traces(self, labels: Floats, predictions: "Predictions") -> dict[str, "Trace"]:
        from heldout.metrics.survival.curves import traces

        return traces(labels, predictions, self.horizon)

    def figures(self, evidence: "Evidence") -> Iterator["Drawing"]:
        from heldout.figures.survival import survival

        return survival(evidence, self.horizon)

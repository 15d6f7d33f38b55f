"""The time to an event, which some rows don't reach. A prediction is the risk by the horizon."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from heldout.core.arrays import Floats
from heldout.core.links import LogHazard
from heldout.core.outcome import Outcome
from heldout.core.presentation import Drawing, Plotted, Terms
from heldout.core.scoring import Metric, Predicted, Scorer
from heldout.core.task import Task
from heldout.tasks.binary import INTERCEPT, NET_BENEFIT, OBSERVED_EXPECTED, SLOPE

if TYPE_CHECKING:
    from torch import nn

_AT_THE_HORIZON = (
    "Harrell's C covers all of the follow-up, as do counts of events. The AUC, Brier score, Uno's "
    "C and the curves are defined at the horizon, with inverse probability of censoring weights "
    "from the Kaplan-Meier estimate in the scored rows"
)
_ASSUMES = "That assumes that censoring is unrelated to the predictors and the outcome."


class Survival(Task):
    horizon: float = 1.0
    """It is not known until the table is read."""

    has_events = predicts_probabilities = True
    link = LogHazard()
    calibrations = ("platt",)
    metrics: ClassVar[tuple[Metric, ...]] = (
        Metric("harrell_c", "Harrell's C", (0, 1)),
        Metric("uno_c", "Uno's C", (0, 1)),
        Metric("roc_auc", "ROC AUC", (0, 1)),
        Metric("brier_score", "Brier score", (0, 1), lower_is_better=True),
        Metric("ipa", "index of prediction accuracy", (-math.inf, 1)),
        OBSERVED_EXPECTED,
        SLOPE,
        NET_BENEFIT,
    )
    headline = "harrell_c"
    terms = Terms(
        beside_the_headline=("harrell_c", "roc_auc", "brier_score", "ipa"),
        per_part=(),
        target="the risk of {event} {within}",
        subject="{outcome} {within}",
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
        methods_note=f"{_AT_THE_HORIZON}, taken just before each event. {_ASSUMES}",
    )

    def baseline(self, outcome: Outcome) -> list[float]:
        from heldout.metrics.survival.follow_up import FollowUp

        return [FollowUp(its).risk_by(self.horizon) for _, its in outcome.targets()]

    def errors(self, outcome: Outcome, values: Floats) -> Floats:
        from heldout.metrics.survival.follow_up import brier_errors

        return brier_errors(outcome, values, self.horizon)

    def line(self, outcome: Outcome, scores: Floats) -> tuple[float, float]:
        from heldout.metrics.survival.cox import cox_line

        return cox_line(outcome, scores, self.horizon)

    def for_training(self, outcome: Outcome, training: Outcome) -> Outcome:
        from heldout.metrics.survival.follow_up import exposures

        pairs = zip(outcome.targets(), training.targets(), strict=True)
        each = [exposures(own, theirs, self.horizon) for (_, own), (_, theirs) in pairs]
        return _side_by_side(each) if self.targets else each[0]

    def loss(self) -> "nn.Module":
        from heldout.training.losses import HazardLoss

        return HazardLoss()

    def scorer(
        self, outcome: Outcome, predictions: Predicted, threshold: float | Floats | None
    ) -> Scorer:
        from heldout.metrics.survival.scoring import SurvivalScorer

        return SurvivalScorer(outcome, predictions, self.horizon, threshold)

    def figures(self, plotted: Plotted) -> Iterator[Drawing]:
        from heldout.figures.survival import survival

        return survival(plotted, self.horizon)


class CompetingRisks(Survival):
    """Other events preclude the one that is predicted. Its risk is its cumulative incidence."""

    metrics = (*Survival.metrics, INTERCEPT)
    terms = replace(
        Survival.terms,
        target="the cumulative incidence of {event} {within} (allowing for competing risks)",
        baseline="Aalen-Johansen risk",
        loss_name="Poisson loss for each cause's proportional hazards up to the horizon",
        regression="a Cox regression for each cause",
        from_linear_predictor="The risk follows from both causes' hazards, as the table of the "
        "baseline says.",
        ratio="cause-specific hazard ratio",
        platt="a binomial regression with a complementary log-log link, weighted for censoring",
        methods_note="Observed risks are Aalen-Johansen estimates, and a competing event counted "
        f"as no event. {_AT_THE_HORIZON}. {_ASSUMES} Both C indices also compare an event with "
        "earlier competing events (Wolbers et al. 2014). The calibration intercept and slope come "
        "from pseudo-values, with a complementary log-log link.",
    )

    def line(self, outcome: Outcome, scores: Floats) -> tuple[float, float]:
        from heldout.metrics.survival.incidence import incidence_line

        return incidence_line(outcome, scores, self.horizon)

    def for_learners(self, outcome: Outcome) -> tuple[Task, Outcome]:
        """Each cause is a target, for which the other censors."""
        plain = Survival(kind="survival", horizon=self.horizon)
        events = {"event": outcome.had_event, "competing event": outcome.had_competing}
        causes = [Outcome(outcome.values, its, outcome.weights) for its in events.values()]
        task = plain.model_copy(update={"targets": dict.fromkeys(events, plain)})
        return task, _side_by_side(causes)

    def scorer(
        self, outcome: Outcome, predictions: Predicted, threshold: float | Floats | None
    ) -> Scorer:
        from heldout.metrics.survival.scoring import CompetingScorer

        return CompetingScorer(outcome, predictions, self.horizon, threshold)

    def figures(self, plotted: Plotted) -> Iterator[Drawing]:
        from heldout.figures.survival import survival

        return survival(plotted, self.horizon, has_competing=True)


def _side_by_side(causes: list[Outcome]) -> Outcome:
    values, events = zip(*((its.values, its.had_event) for its in causes), strict=True)
    return Outcome(np.column_stack(values), np.column_stack(events), causes[0].weights)

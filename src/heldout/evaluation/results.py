"""metrics.json: all that is known of how well a set of rows is predicted."""

from pathlib import Path
from typing import Any, Literal, Self

from heldout.config.stages import Stopping
from heldout.core.added_metrics import Added
from heldout.core.scoring import Curve, Metric
from heldout.core.task import TaskKind, Threshold, metric_named, task_for
from heldout.metrics.scores import Score, spread
from heldout.storage.files import write_json
from heldout.storage.records import Provenance, Record, Stored

NO_DIFFERENCE = (0.0, 0.0)
OPTIMISTIC = "Validation scores are optimistic: the choices were made on these rows."

USED_AGAIN = "These test rows have been used"
SEVERAL_SPLITS = (
    "One split's test rows are another's training rows. No correction covers what was learned from "
    "the rows themselves, such as columns that were picked for their importance."
)


class ModelScores(Record):
    ensemble: Score
    members: dict[str, Score]
    mean: dict[str, float | None]
    sd: dict[str, float | None]
    stopping: Stopping | None

    @classmethod
    def of(cls, ensemble: Score, members: dict[str, Score], stopping: Stopping | None) -> Self:
        names = next(iter(members.values())).metrics
        spreads = {n: spread([its.metrics[n] for its in members.values()]) for n in names}
        mean, sd = ({name: its[at] for name, its in spreads.items()} for at in (0, 1))
        return cls(ensemble=ensemble, members=members, mean=mean, sd=sd, stopping=stopping)


class Comparison(Record):
    """`a` minus `b`. Each is "ensemble", "equal_weight", "baseline" or "models.<name>".

    In a gain, `b` can also be a mean of members' scores: "members", or "members.<name>".
    """

    a: str
    b: str
    metric: str
    difference: float | None
    interval: tuple[float, float] | None = None
    method: (
        Literal["delong", "bootstrap", "corrected_t", "across_splits", "meta_analysis"] | None
    ) = None
    p_value: float | None = None
    """Holm-adjusted over the comparisons in one file. Never given for validation data."""
    p_unadjusted: float | None = None

    @property
    def is_with_itself(self) -> bool:
        """Whether both are one predictor, as a study's only model and its ensemble are."""
        return self.difference == 0 and self.interval == NO_DIFFERENCE


class Case(Record):
    """A sample that is worth a look, for its `error` or for its members' `sd`."""

    target: str | None = None
    sample_id: str
    label: str | float
    prediction: str | float
    error: float | None = None
    sd: float | None = None


class Subgroup(Score):
    samples: int
    units: int


class Site(Subgroup):
    events: int | None
    """Its rows with the positive class or with an event, if the task has those."""


class Sites(Record):
    """The ensemble's score within each value of a column, and their meta-analysis."""

    scores: dict[str, Site]
    pooled: Score
    sites_pooled: dict[str, int]
    """How many of them have each metric."""
    new_site: dict[str, tuple[float, float]]
    """Prediction intervals, if the rows are of left-out sites or an external set."""
    is_batch: bool
    """Whether the audit found that the outcome follows this column."""


class Subjects(Record):
    """The ensemble's score of each `split.group`'s mean prediction. No try is corrected for."""

    samples: int
    """How many subjects there are."""
    mixed: int = 0
    """Those whose rows differ in outcome. With any, there is no score."""
    ensemble: Score | None = None
    calibration: Score | None = None


class AtHorizon(Record):
    """The scores of the risks by one of `data.more_horizons`. No try is corrected for."""

    ensemble: Score | None
    """None if a model with weight gives no such risk."""
    calibration: Score | None = None
    models: dict[str, Score]


class Reference(Record):
    """The model that the others are compared with."""

    model: str
    curves: dict[str, Any]


class Covered(Record):
    samples: int
    """Each row counts once, however many splits score it."""
    coverage: float
    interval: tuple[float, float] | None = None
    """None if intervals are off, or if all rows are of one group."""
    size: float | None = None
    """The mean width, or the mean number of classes. None if a range is unbounded."""
    single: float | None = None
    """The share of sets with one class."""
    empty: float | None = None


class Coverage(Record):
    """With several targets, `overall` and `slices` take all of their labels together.

    A subgroup, class or target without labelled rows is left out.
    """

    level: float
    overall: Covered
    slices: dict[str, dict[str, Covered]] = {}
    classes: dict[str, Covered] = {}
    """By the true class."""
    targets: dict[str, "Coverage"] = {}


class Uncertainty(Record):
    level: float
    resamples: int
    unit: Literal["sample", "group", "block", "cluster"]
    units: int
    sources: dict[str, str]


class Metrics(Stored):
    """Of a set's rows, in any number of splits.

    Each score is their mean or, of left-out sites, their meta-analysis. Counts are summed.
    """

    partition: str | None
    task: TaskKind
    classes: tuple[str, ...]
    positive: str | None
    samples: int
    """Each row counts once."""
    effective_samples: float | None = None
    """If the rows have unequal weights: Kish's number of equal ones that they are worth."""
    weighted_confusion: list[list[float]] | None = None
    """Then also the share of the weight by true and decided class. A score's counts are rows."""
    splits: int = 1
    times_scored: int | None = 1
    """How many splits score each row, if that is the same for all rows."""
    threshold: Threshold
    """None also if the splits' thresholds differ."""
    metric: str
    added: Added = Added()
    """The metrics beyond the task's own."""
    best_model: str | None
    """The model that was best on validation data."""
    ensemble: Score
    """The headline. Every report, table and model card takes it from here."""
    ensemble_uncorrected: Score | None = None
    """If the scores are corrected for the choice among several tries: the headline without that."""
    equal_weight: Score
    baseline: Score
    cost_of_acting_on: dict[Literal["everyone", "no_one"], Score] = {}
    models: dict[str, ModelScores]
    calibration: Score | None = None
    """Of several splits: from all rows of a repeat together, since single folds are too small."""
    new_site: dict[str, tuple[float, float]] = {}
    """Under `leave_out`: each metric's 95% prediction interval for the ensemble at another site."""
    sites_pooled: dict[str, int] = {}
    """If the scores are a meta-analysis of left-out sites: how many have each metric."""
    sites: dict[str, Sites] = {}
    """By column: that of `evaluate.site`, then that of `leave_out`, then any batches."""
    without_copies: Subgroup | None = None
    """If some rows have a copy among those that made the model: the headline metric of the rest."""
    comparisons_without_copies: list[Comparison] = []
    """On those rows: the ensemble against the baseline, and against any reference."""
    horizons: dict[str, AtHorizon] = {}
    uncertainty: Uncertainty
    comparisons: list[Comparison]
    added_value: list[Comparison] = []
    """Each model against the reference in AUC, Brier score and net benefit, without tests."""
    gains: list[Comparison] = []
    """What averaging gained, with intervals and no tests. Only one split has them."""
    slices: dict[str, dict[str, Subgroup]]
    curves: dict[str, Any]
    bands: dict[str, Curve] = {}
    """Pointwise 95% intervals for some of the curves."""
    reference: Reference | None = None
    worst_errors: list[Case]
    disagreements: list[Case]
    undefined: dict[str, str]
    notes: list[str]
    conformal: Coverage | None = None
    """How often the ensemble's ranges or sets held the label, under `select.conformal`."""
    subjects: Subjects | None = None
    """In a study with text or images, if some group has several rows."""
    looks: int | None = None
    independent: bool | None = None
    results: int | None = None
    """How many different results this look has given."""
    tries: int | None = None
    """Of the test rows: how many tries there were. None if some were not recorded, and 0 for a
    published model."""
    tries_recorded: int = 0
    tries_uncorrected: int = 0
    """Those that may have tuned on these rows, and that no correction allows for."""
    why_uncorrected: str = ""
    """A clause about those tries."""

    @property
    def headline(self) -> Metric:
        added = task_for(self.task).adding(self.added).all_metrics
        return next((its for its in added if its.name == self.metric), metric_named(self.metric))

    @property
    def is_published(self) -> bool:
        return self.tries == 0

    @property
    def lacks_a_correction(self) -> bool:
        """Whether tries that nothing corrects for may have tuned on these test rows."""
        is_unknown = self.partition == "test" and self.splits > 1 and self.tries is None
        return is_unknown or self.tries_uncorrected > 0

    @property
    def is_first_evaluation(self) -> bool:
        """Whether no other look, result or try is known to have used these rows."""
        is_tuned_on = self.lacks_a_correction or self.ensemble_uncorrected
        return bool(self.independent) and (self.results or 1) == 1 and not is_tuned_on

    def score_of(self, predictor: str) -> Score:
        """Return the score of a predictor, named as in a `Comparison`."""
        if predictor.startswith("models."):
            return self.models[predictor.removeprefix("models.")].ensemble
        others = {"equal_weight": self.equal_weight, "baseline": self.baseline}
        return {"ensemble": self.ensemble, **others}[predictor]

    def shown_score(self, metric: str) -> Score:
        """Return the ensemble's score that a report takes this metric from."""
        together = self.calibration
        return together if together and metric in together.metrics else self.ensemble

    def with_looks(self, looks: int, results: int, is_first_result_lost: bool = False) -> Self:
        """Add the ledger's count of the looks at these rows, this one included."""
        notes = list(self.notes)
        if is_first_result_lost:
            notes.insert(
                0,
                "An earlier release opened these rows with the same settings, and its predictions "
                "are no longer on disk. Whether this result equals that one could not be checked.",
            )
        if results > 1:
            notes.insert(
                0,
                "These rows were scored again with another result, though the data, settings and "
                f"your code were the same: the ledger has {results} results for them. "
                "A new version of a library, another device or a model that ignores its seed can "
                "do that. Report it, and don't choose among the results.",
            )
        if looks > 1:
            notes.insert(
                0,
                f"{USED_AGAIN} {looks} times, with different settings or data, so this score may "
                "be optimistic. Report that, or score a new set under data.external.",
            )
        return self.model_copy(
            update={
                "looks": looks,
                "results": results,
                "independent": looks == 1,
                "notes": notes,
            }
        )

    def save(self, path: Path, provenance: Provenance) -> None:
        content = self.model_dump(mode="json", exclude_unset=True)
        rule = {"decision_rule": task_for(self.task).terms.decision_rule}
        write_json(path, {**content, "provenance": {**provenance, **rule}})

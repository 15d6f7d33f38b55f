"""All that a report may say, from the stored files. No split or subgroup bears a person's ID."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from heldout.audit.record import Audit
from heldout.config.models import Model, Trainable
from heldout.config.report import Report
from heldout.config.split import Split
from heldout.config.study import Config
from heldout.core.arrays import Floats
from heldout.core.disclosure import FEWEST_ROWS, OTHER
from heldout.core.predictions import Predictions, load_predictions
from heldout.core.presentation import Terms
from heldout.core.task import Task
from heldout.encoders import Pretrained
from heldout.ensemble.selection import Selection
from heldout.evaluation.characteristics import Characteristics
from heldout.evaluation.results import Metrics, Sites
from heldout.explain.explanation import Explanation
from heldout.features.preprocessing import Timing
from heldout.metrics.scores import Score
from heldout.models.equation.fitted import StoredEquation
from heldout.models.glm.fitted import StoredGlm
from heldout.models.glm.inference import Inference
from heldout.phrases import fold, only_if
from heldout.reading.names import chosen_columns, names_a_person, unit_ids
from heldout.reading.study_record import StudyRecord
from heldout.report.runs import (
    MemberRun,
    load_equations,
    load_glms,
    load_inferences,
    load_runs,
    load_timings,
)
from heldout.report.signatures import Signature, load_signatures
from heldout.report.sweep import Sweep, validation_sweeps
from heldout.report.voice import calling_rows, reworded
from heldout.storage.files import NamedFiles, read_json
from heldout.storage.layout import EXTERNAL, REFIT, SplitKey, split_name

T = TypeVar("T")

_YES = ("1", "yes", "y", "true", "t")
MAX_SWEEPS = 150
SOURCES = (
    "study",
    "pooled_metrics",
    "metrics",
    "audits",
    "external_audit",
    "selections",
    "refit",
    "internal",
)
"""The inputs that the scores come from. Others, such as run.json, differ between equal runs."""


@dataclass(frozen=True)
class Evidence:
    config: Config
    task: Task
    samples: int
    unlabelled: int
    columns: Mapping[str, str]
    """The type of each column that a model may learn from."""
    overall: Metrics
    """The set's scores, over all of its splits."""
    by_split: Sequence[Metrics]
    """An external set has one, for the refit or the mean of all splits."""
    splits: Sequence[SplitKey]
    """Those that `audits` and `selections` are of."""
    audits: Sequence[Audit]
    selections: Sequence[Selection]
    runs: Mapping[str, Sequence[MemberRun]]
    sweeps: Sequence[Sweep]
    hashes: Mapping[str, str]
    versions: Mapping[str, str]
    external: str | None = None
    external_audit: Audit | None = None
    refit: Selection | None = None
    refit_audit: Audit | None = None
    warnings: Sequence[str] = ()
    """From training and predicting."""
    characteristics: Characteristics | None = None
    internal: Metrics | None = None
    """Beside an external set: the study's own test score."""
    explanation: Explanation | None = None
    glms: Mapping[str, StoredGlm] = field(default_factory=dict)
    timings: Mapping[str, Timing] = field(default_factory=dict)
    inferences: Mapping[str, Sequence[Inference]] = field(default_factory=dict)
    signatures: Mapping[str, Signature] = field(default_factory=dict)
    equations: Mapping[str, Mapping[SplitKey, StoredEquation]] = field(default_factory=dict)
    encoders: Sequence[Pretrained] = ()
    predicted: Predictions | None = None
    """Of a published model, since the rows that it needs depend on how its risks are spread."""
    column_labels: Mapping[str, str] = field(default_factory=dict)
    """Those that the data's own file has."""
    event_word: str | None = None
    scores_as_is: Mapping[str, bool] = field(default_factory=dict)

    @cached_property
    def _labels(self) -> Report:
        columns = dict.fromkeys(self.columns, "") | dict(self.column_labels)
        return self.config.report.for_data(self.outcome_column, columns)

    def label(self, column: str) -> str:
        return self._labels.of_column(column)

    def quoted(self, column: str | None) -> str:
        """Name a column in a sentence. A label needs no quotation marks."""
        return f"“{column}”" if (label := self.label(column or "")) == column else label

    def level(self, column: str, level: str) -> str:
        signs = {"<=": "≤", ">=": "≥"}
        return self._labels.of_level(column, level, signs.get(level[:2], level[:2]) + level[2:])

    @cached_property
    def _say(self) -> Callable[[str], str]:
        """Text that is the user's own keeps any "row" that it has."""
        overall, report = self.overall, self.config.report
        described = self.characteristics.by_outcome.characteristics if self.characteristics else []
        names = [
            *(*self.columns, *self.targets, *self.task.classes, *self.config.models),
            *(*overall.slices, *overall.sites, *self.config.data.external, *report.nouns),
            *(level for its in described for level in its.groups[0].counts),
            *(value for its in overall.slices.values() for value in its),
            *(value for its in overall.sites.values() for value in its.scores),
            *(
                w
                for its in self._labels.labels.values()
                if isinstance(its, dict)
                for w in its.values()
            ),
        ]
        return calling_rows(*report.nouns, names)

    def said(self, part: T) -> T:
        """Return a text, or any part of a report, with the study's own word for its rows."""
        return part if self.config.report.rows == "rows" else reworded(part, self._say)

    @property
    def external_pages(self) -> dict[str, str]:
        """On the test page: the address of each external set's page. None of them is read."""
        names = only_if(self.overall.partition == "test", list(self.config.data.external))
        return {name: f"../{EXTERNAL}{name}/report.html" for name in names}

    @property
    def is_published(self) -> bool:
        """Whether the study only validates models that were made elsewhere."""
        return self.config.split.is_none

    @property
    def subject(self) -> str:
        """What the headline is the score of, as it stands within a sentence."""
        first, *others = self.config.in_the_ensemble
        is_calibrated = self.config.select.calibration != "none"
        return "the ensemble" if others else only_if(is_calibrated, "calibrated ") + first

    @property
    def subject_title(self) -> str:
        return "Ensemble" if len(self.config.in_the_ensemble) > 1 else self.subject

    @property
    def used_columns(self) -> set[str]:
        """The features that any model in the ensemble may learn from."""
        config = self.config
        models = (
            config.model(its) for name in config.in_the_ensemble for its in config.candidates(name)
        )
        return set().union(*map(self.columns_of, models))

    def columns_of(self, model: Model) -> list[str]:
        """Return the features that it may learn from, in the table's order."""
        if not isinstance(model, Trainable):
            return []
        chosen = chosen_columns(model.columns, list(self.columns), "")
        return [name for name in self.columns if name in chosen and self._can_use(model, name)]

    def _can_use(self, model: Trainable, column: str) -> bool:
        role = {"text": "text", "image": "images"}.get(self.columns[column])
        return model.reads(role) if role else model.kind != "finetune"

    @property
    def weighted_models(self) -> list[str]:
        """Those that have any weight in the ensemble, in any split."""
        return [
            name
            for name in self.config.in_the_ensemble
            if any(its.weights[name] for its in self.selections)
        ]

    @property
    def is_one_model(self) -> bool:
        """Whether the ensemble is nothing but one of the models."""
        return [self.subject] == self.config.in_the_ensemble

    @property
    def metric(self) -> str:
        return self.overall.metric

    @property
    def terms(self) -> Terms:
        return self.task.terms

    @property
    def is_validation(self) -> bool:
        return self.overall.partition == "validation"

    @property
    def is_of_the_refit(self) -> bool:
        return list(self.splits) == [REFIT]

    @property
    def times_scored(self) -> int:
        """What summed counts are divided by, so that each row counts once."""
        return self.overall.times_scored or 1

    @property
    def ensemble(self) -> Score:
        return self.overall.ensemble

    @property
    def confusion(self) -> Floats | None:
        """By true and decided class: the rows or, under weights, their share of the weight."""
        counts = self.ensemble.confusion or {}
        matrix = self.overall.weighted_confusion or counts.get("matrix")
        if not matrix and "tp" in counts:
            matrix = [[counts["tn"], counts["fp"]], [counts["fn"], counts["tp"]]]
        return np.array(matrix) if matrix else None

    @property
    def targets(self) -> list[str]:
        return list(self.task.targets or self.config.data.targets)

    @property
    def outcome_column(self) -> str:
        return self.config.data.event or self.targets[0]

    @property
    def class_names(self) -> list[str]:
        return [self.level(self.outcome_column, name) for name in self.task.classes]

    @property
    def is_yes_or_no(self) -> bool:
        """Whether the positive class has a name such as 1, which says nothing to a reader."""
        return bool(self.task.positive) and fold(self.class_names[1]) in _YES

    @property
    def outcome(self) -> str:
        """What a single risk is of, or else the target's label."""
        column, task = self.outcome_column, self.task
        if task.has_events:
            return self._labels.of_event(column, self.event_word or "", self.column_labels)
        is_named = task.positive and not self.is_yes_or_no
        return self.class_names[1] if is_named else self.label(column)

    @property
    def outcome_name(self) -> str:
        """What stands after a count of the rows that have the outcome."""
        if not self.task.positive or self.is_yes_or_no:
            return "with the outcome" if self.task.positive else "with an event"
        name = self.class_names[1]
        return f"with {name}" if name != self.task.positive else f"of the class “{name}”"

    def about_the_target(self, template: str) -> str:
        """Fill in one of the task's `terms`."""
        task, report, name = self.task, self.config.report, self.quoted(self.targets[0])
        within = ""
        if horizon := task.settings().get("horizon"):
            time = report.time(horizon)
            within = f"within {time}" if report.time_unit else f"by a time of {time} in {name}"
        unlabelled = {self.outcome_column: "the event in “{}”", self.event_word: "the event “{}”"}
        return template.format(
            name=name,
            event=unlabelled.get(self.outcome, "{}").format(self.outcome),
            outcome=self.outcome,
            positive=task.positive and self.class_names[1],
            classes=len(task.classes),
            within=within,
            **task.settings(),
        )

    def axis_name(self, target: str) -> str:
        """What a figure of a single target calls it. For a time, that is its unit."""
        unit = self.task.has_events and self.config.report.time_unit
        return target if self.task.targets else unit or self.label(target)

    def score_of_target(self, target: str) -> Score:
        return (self.ensemble.targets or {})[target]

    @property
    def split_names(self) -> list[str]:
        return [
            split_name(split) + (f": {audit.held_out}" if audit.held_out else "")
            for split, audit in zip(self.splits, self.audits, strict=True)
        ]


def load_evidence(
    inputs: NamedFiles,
    hashes: Mapping[str, str],
    external: str | None,
    warnings: Sequence[str] = (),
) -> Evidence:
    """`hashes` are those of the `SOURCES`."""
    study = StudyRecord.load(inputs("study")[0])
    config = study.config
    by_split = [with_unnamed_subgroups(Metrics.load(path)) for path in inputs("metrics")]
    pooled = (with_unnamed_subgroups(Metrics.load(path)) for path in inputs("pooled_metrics"))
    audits = [with_unnamed_split(Audit.load(path), config.split) for path in inputs("audits")]
    selections = [Selection.load(path) for path in inputs("selections")]
    splits: Sequence[SplitKey] = [REFIT] if external and config.split.refit else range(len(audits))
    chosen = dict(zip(splits, selections, strict=True))
    refit = next(map(Selection.load, inputs("refit")), None)
    sweeps: list[Sweep] = []
    for samples in inputs("samples"):
        found = validation_sweeps(samples, inputs("assignments"), inputs("ensembles"), by_split)
        sweeps += islice(found, MAX_SWEEPS)
    return Evidence(
        config=config,
        task=study.task.adding(config.added),
        samples=study.samples,
        unlabelled=study.unlabelled,
        columns=study.columns,
        column_labels=study.column_labels,
        event_word=study.event_word,
        scores_as_is=study.scores_as_is,
        overall=next(pooled, by_split[0]),  # One split's scores are those of all.
        by_split=by_split,
        splits=splits,
        audits=audits,
        selections=selections,
        runs=load_runs(config, chosen, inputs("histories")),
        sweeps=sweeps,
        hashes={**study.data, **hashes},
        versions=_versions([*inputs("runs"), *inputs("selections"), *inputs("metrics")]),
        external=external,
        warnings=warnings,
        external_audit=next(map(Audit.load, inputs("external_audit")), None),
        characteristics=next(map(Characteristics.load, inputs("characteristics")), None),
        internal=next(map(Metrics.load, inputs("internal")), None),
        explanation=next(map(Explanation.load, inputs("explanation")), None),
        glms=load_glms(inputs),
        timings=load_timings(inputs) if study.task.has_events else {},
        inferences=load_inferences(inputs),
        signatures=load_signatures(inputs),
        equations=load_equations(chosen | ({REFIT: refit} if refit else {}), inputs("equations")),
        encoders=[Pretrained.load(path) for path in inputs("encoders")],
        refit=refit,
        predicted=next((load_predictions(path).predictions for path in inputs("predicted")), None),
        refit_audit=next(map(Audit.load, inputs("refit_audit")), None),
    )


def with_unnamed_split(audit: Audit, split: Split) -> Audit:
    """Drop the value that `leave_out` tests on, if it is a person or has few rows."""
    if audit.held_out is None:
        return audit
    is_private = _holds_people(split.column or "") or audit.partitions["test"].rows < FEWEST_ROWS
    return audit.model_copy(update={"held_out": None}) if is_private else audit


def with_unnamed_subgroups(metrics: Metrics) -> Metrics:
    """Number the subgroups and sites that are people, and small sites, by their stored order."""
    numbers = {
        (column, value): f"unnamed {number}"
        for column in filter(_holds_people, metrics.slices)
        for number, value in enumerate(metrics.slices[column], 1)
        if value != OTHER
    }

    def renamed(record: Any) -> Any:
        slices = {
            column: {numbers.get((column, value), value): its for value, its in values.items()}
            for column, values in record.slices.items()
        }
        return record.model_copy(update={"slices": slices})

    conformal = metrics.conformal and renamed(metrics.conformal)
    sites = {column: _unnamed_sites(column, its) for column, its in metrics.sites.items()}
    changes = {"slices": renamed(metrics).slices, "conformal": conformal, "sites": sites}
    return metrics.model_copy(update=changes)


def _unnamed_sites(column: str, sites: Sites) -> Sites:
    scores = {}
    for number, (name, site) in enumerate(sites.scores.items(), 1):
        is_private = _holds_people(column) or site.samples < FEWEST_ROWS
        scores[f"unnamed {number}" if is_private else name] = site
    return sites.model_copy(update={"scores": scores})


def _holds_people(column: str) -> bool:
    return names_a_person(column) or bool(unit_ids([column]))


def _versions(files: Iterable[Path]) -> dict[str, str]:
    """Return the versions that made the files. They may differ from those now running."""
    found: dict[str, set[str]] = {}
    for path in files:
        for library, version in read_json(path)["provenance"].get("versions", {}).items():
            found.setdefault(library, set()).add(version)
    return {library: " and ".join(sorted(versions)) for library, versions in found.items()}

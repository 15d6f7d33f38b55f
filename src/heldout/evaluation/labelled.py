"""What is scored: a set's labelled rows, and what each split's models predict for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from heldout.audit.batches import by_day
from heldout.audit.record import Audit
from heldout.config.split import MAX_SPLITS, Split
from heldout.config.stages import Scoring, Stopping
from heldout.core.added_metrics import break_even
from heldout.core.arrays import Integers, Mask
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.samples import Samples, load_samples
from heldout.core.schema import Finding, Schema
from heldout.core.task import Task, Threshold
from heldout.ensemble.conformal import Conformal
from heldout.ensemble.members import by_model, load_aligned, load_members
from heldout.ensemble.selection import Choices, best_on_average
from heldout.evaluation.copies import copied_rows
from heldout.evaluation.dependence import Dependence, dependence_of
from heldout.evaluation.results import SEVERAL_SPLITS
from heldout.evaluation.subgroups import sites_of, subgroups_of
from heldout.evaluation.tries import Attempt, TriesSoFar, load_attempts
from heldout.metrics.across_splits import Design
from heldout.phrases import counted, only_if
from heldout.reading.metric_columns import load_for_metrics
from heldout.reading.names import ColumnFinder
from heldout.splits.assignment import Assignment
from heldout.splits.supplied import values_to_leave_out
from heldout.splits.units import group_codes
from heldout.storage.files import NamedFiles
from heldout.storage.layout import Layout


@dataclass(frozen=True)
class SplitPredictions:
    """What one split's models predict for the rows that it scores, and what it chose."""

    rows: Integers
    """Positions in the set."""
    ensemble: Predictions
    members: Mapping[str, Mapping[str, Predictions]]
    """By model, then by seed."""
    baseline: Predictions
    threshold: Threshold
    conformal: Conformal | None = None


@dataclass(frozen=True)
class LabelledSet:
    """Every row that one of the splits scores, in the order of `ids`. There may be just one."""

    partition: str | None
    ids: pa.ChunkedArray
    outcome: Outcome
    dependence: Dependence
    splits: Sequence[SplitPredictions]
    metric: str
    variation: Literal["shuffled", "periods", "sites"] = "shuffled"
    folds: int = 1
    """How many splits in a row score no sample twice."""
    scored_to_fitted: float = 1
    is_threshold_fitted: bool = False
    is_published: bool = False
    best_model: str | None = None
    reference: str | None = None
    subjects: Integers | None = None
    """Each row's group, in a study with text or images. A unit may join several of these."""
    more_horizons: Sequence[float] = ()
    outside: Sequence[str] = ()
    """The models that are in no average."""
    stopping: Mapping[str, Stopping] = field(default_factory=dict)
    slices: Mapping[str, Mapping[str, Mask]] = field(default_factory=dict)
    sites: Mapping[str, Mapping[str, Mask]] = field(default_factory=dict)
    """By column, then by value."""
    batches: Sequence[str] = ()
    """The columns that the outcome follows, as the audit found."""
    copied: Mask | None = None
    """The rows with a copy among those that made the model, if the audit found any."""
    tries: TriesSoFar | None = None
    attempts: Sequence[Attempt] = ()
    """Those of the `tries` whose predictions are kept."""
    unscored: int = 0
    """The table's other rows."""
    notes: Sequence[str] = ()
    is_drawn: bool = True
    """One split among several is not, so it needs no bands, sites, subjects or reference curves."""

    @property
    def task(self) -> Task:
        return self.splits[0].ensemble.task

    @property
    def seeds(self) -> dict[str, list[str]]:
        """Each model's, which are the same in all splits."""
        return {model: list(seeds) for model, seeds in self.splits[0].members.items()}

    @property
    def design(self) -> Design:
        numbers = range(len(self.splits))
        rounds = [numbers[start : start + self.folds] for start in numbers[:: self.folds]]
        rows = [split.rows for split in self.splits]
        return Design(self.variation, rows, rounds, self.scored_to_fitted)

    @property
    def thresholds(self) -> list[Threshold]:
        return [split.threshold for split in self.splits]

    @property
    def baseline_thresholds(self) -> list[Threshold]:
        """A constant probability then guesses the commoner class, or makes the cheaper mistake."""
        return self.thresholds_of(break_even(self.task.added.costs or (1, 1)))

    def thresholds_of(self, value: float) -> list[Threshold]:
        """Return one value for every split and target, if they have thresholds."""
        if (first := self.splits[0].threshold) is None:
            return self.thresholds
        return [dict.fromkeys(first, value) if isinstance(first, dict) else value] * len(
            self.splits
        )

    @property
    def favours_the_ensemble(self) -> bool:
        """Whether `metric` rests on a threshold that was fitted to the ensemble alone."""
        return self.is_threshold_fitted and self.task.metric(self.metric).needs_threshold


def load_labelled(scoring: Scoring, inputs: NamedFiles) -> LabelledSet:
    """Gather a set's stored files. Each input but the samples has its files split by split."""
    columns, notes = _subgroup_columns(scoring, path := inputs("samples")[0])
    samples = load_for_metrics(path, scoring, list(columns.values()))
    assignments = [Assignment.load(path, samples) for path in inputs("assignment")]
    choices = [Choices.load(path) for path in inputs("selection")]
    members = np.array(inputs("members")).reshape(len(assignments), -1).tolist()

    partition = "validation" if scoring.partition == "validation" else "test"
    masks = [assigned.rows(partition) for assigned in assignments]
    is_scored = np.logical_or.reduce(masks)
    scored, first = samples.where(is_scored), choices[0]

    def predictions_of(
        rows: Mask, chosen: Choices, ensemble: Path, its_members: list[Path]
    ) -> SplitPredictions:
        own = samples.where(rows)
        return SplitPredictions(
            rows=np.flatnonzero(rows[is_scored]),
            ensemble=load_aligned(ensemble, own),
            members=by_model(load_members(its_members, own)),
            baseline=chosen.baseline_for(own.schema.task, own.outcome),
            threshold=chosen.threshold,
            conformal=chosen.conformal,
        )

    by_split = zip(masks, choices, inputs("ensemble"), members, strict=True)
    splits = [predictions_of(*its) for its in by_split]
    ensembles = [its.ensemble for its in splits]
    dependence = dependence_of(scoring, path, samples, assignments, masks, ensembles)
    split, is_test = scoring.split or Split(), partition == "test"
    shares_rows = scoring.splits_share_rows and scoring.partition != "external"
    is_drawn = bool(scoring.split) or not shares_rows
    findings = [its for audit in inputs("audits") for its in Audit.load(audit).findings]
    batches = _batches(findings) if is_drawn else []
    has_copies = scoring.partition != "external" and any(
        its.check == "duplicates_across_partitions" for its in findings
    )
    sites, site_notes = _sites(scoring, path, batches, is_scored) if is_drawn else ({}, [])
    tries = next(map(TriesSoFar.load, inputs("tries")), None) if is_test else None
    layout = Layout(path.parents[1])
    return LabelledSet(
        partition=scoring.partition,
        ids=scored.ids,
        outcome=scored.outcome,
        dependence=dependence,
        splits=splits,
        metric=first.metric,
        variation=split.variation if is_test else "shuffled",
        folds=len(masks) // split.repeats if is_test and split.has_folds else 1,
        scored_to_fitted=scored_to_fitted(assignments, partition, split.inner_folds),
        is_threshold_fitted=first.is_threshold_fitted,
        is_published=first.is_published,
        best_model=best_on_average(choices, samples.schema.task),
        reference=scoring.evaluate.reference,
        subjects=_subjects(path, samples.schema, is_scored) if is_drawn else None,
        more_horizons=samples.schema.more_horizons if is_drawn else (),
        outside=first.outside,
        stopping={} if scoring.split else _stopping(scoring, first),
        slices=_subgroups(scoring, samples, columns, is_scored),
        sites=sites,
        batches=batches,
        copied=copied_rows(path, assignments, partition)[is_scored] if has_copies else None,
        tries=tries,
        unscored=len(samples) - len(scored),
        attempts=load_attempts(tries, layout, samples, is_scored, first.metric) if tries else (),
        notes=[*notes, *site_notes, *dependence.notes, *only_if(shares_rows, [SEVERAL_SPLITS])],
        is_drawn=is_drawn,
    )


def scored_to_fitted(
    assignments: Sequence[Assignment], partition: str, inner_folds: int | None
) -> float:
    if partition == "validation" and inner_folds:  # A fit on the other folds predicted each row.
        return 1 / (inner_folds - 1)
    scored = [assigned.rows(partition) for assigned in assignments]
    fitted = [a.rows("train") | (a.rows("validation") & (partition == "test")) for a in assignments]
    return int(np.sum(scored)) / max(1, int(np.sum(fitted)))


def _subjects(path: Path, schema: Schema, rows: Mask) -> Integers | None:
    if not (schema.group and (schema.text or schema.images)):
        return None
    return group_codes(load_samples(path, [schema.group], rows))


def _stopping(scoring: Scoring, choices: Choices) -> dict[str, Stopping]:
    """Return each network's rule. With a grid it is the winner's, and so one split's own."""
    rules = {model: scoring.stopping.get(choices.winner_of(model)) for model in choices.scores}
    return {model: rule for model, rule in rules.items() if rule}


def _subgroup_columns(scoring: Scoring, samples: Path) -> tuple[dict[str, str], list[str]]:
    """Return the table's name for each, and a note on each that an external set lacks."""
    finder = ColumnFinder(pq.read_schema(samples).names, "the data")
    wanted, is_external = scoring.evaluate.slices, scoring.partition == "external"
    absent = [name for name in wanted if is_external and not finder.matches(name)]
    columns = {name: finder.find(name, "evaluate.slices") for name in wanted if name not in absent}
    return columns, [f"This set has no column {n!r}, so it has no such subgroups." for n in absent]


def _batches(findings: Sequence[Finding]) -> list[str]:
    found = (its.columns[0] for its in findings if its.check == "batch_confounding")
    return list(dict.fromkeys(found))


def _sites(
    scoring: Scoring, path: Path, batches: Sequence[str], rows: Mask
) -> tuple[dict[str, dict[str, Mask]], list[str]]:
    """Return the rows of each site by the table's name for its column, and notes on what lacks."""
    finder, found, notes = ColumnFinder(pq.read_schema(path).names, "the data"), {}, []
    for name in filter(None, [scoring.evaluate.site, scoring.left_out, *batches]):
        if scoring.partition == "external" and not finder.matches(name):
            if name != scoring.left_out:  # An external set is often just one more site.
                notes.append(f"This set has no column {name!r}, so it has no scores by it.")
            continue
        column = finder.find(name, "evaluate.site")
        values = sites_of(load_samples(path, [column]).table, column, scoring.dialect).filter(rows)
        if name in batches and name != scoring.left_out:
            values = by_day(values)
        names = pc.unique(values.drop_null()).to_pylist()
        if not 0 < len(names) <= MAX_SPLITS:
            notes.append(
                f"There are no scores by {column!r}. It has {counted(len(names), 'value')} in "
                f"these rows, and needs 1 to {MAX_SPLITS:,}."
            )
            continue
        found[column] = {
            site: np.asarray(pc.equal(values, site).fill_null(False), bool)
            for site in (values_to_leave_out(values.drop_null()) if names[1:] else names)
        }
        if blank := values.null_count:
            notes.append(f"The scores by {column!r} leave out {counted(blank, 'row')} without it.")
    return found, list(dict.fromkeys(notes))


def _subgroups(
    scoring: Scoring, samples: Samples, columns: Mapping[str, str], rows: Mask
) -> dict[str, dict[str, Mask]]:
    is_cut = np.ones(len(rows), bool) if scoring.splits_share_rows else rows
    table, kept, found = samples.where(is_cut).table, rows[is_cut], {}
    for name, column in columns.items():
        slices = subgroups_of(table, column, scoring.dialect, scoring.codes)
        found[name] = {value: its[kept] for value, its in slices.items() if its[kept].any()}
    return found

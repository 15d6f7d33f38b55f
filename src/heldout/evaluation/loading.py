"""A set's stored files, gathered for scoring."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from heldout.config.stages import Pooling, Scoring
from heldout.core.arrays import Mask
from heldout.core.samples import load_samples
from heldout.ensemble.members import by_model, load_aligned, load_members
from heldout.ensemble.pooling import best_on_average
from heldout.ensemble.record import Choices
from heldout.evaluation.labelled import Dependence, LabelledPredictions, LabelledSplits
from heldout.evaluation.results import SEVERAL_SPLITS
from heldout.evaluation.subgroups import slices_of
from heldout.metrics.across_splits import Design
from heldout.phrases import only_if
from heldout.reading.names import ColumnFinder
from heldout.splits.assignment import Assignment
from heldout.storage.files import NamedFiles


def load_labelled(scoring: Scoring, inputs: NamedFiles) -> LabelledPredictions:
    table = _Table(scoring, inputs("samples")[0])
    assigned = Assignment.load(inputs("assignment")[0], table.samples)
    choices = Choices.load(inputs("selection")[0])
    return table.labelled(assigned, choices, inputs("ensemble")[0], inputs("members"))


def load_splits(settings: Pooling, inputs: NamedFiles) -> LabelledSplits:
    split, table = settings.split, _Table(settings.scoring, inputs("samples")[0])
    assignments = [Assignment.load(path, table.samples) for path in inputs("assignments")]
    choices = [Choices.load(path) for path in inputs("selections")]
    members = np.array(inputs("members")).reshape(len(assignments), -1).tolist()
    files = zip(assignments, choices, inputs("ensembles"), members, strict=True)

    masks = list(map(table.scored_rows, assignments))
    is_scored = np.logical_or.reduce(masks)
    scored, everyone = table.samples.where(is_scored), np.flatnonzero(is_scored)
    # A supplied split may name a row's group differently, so the split that scores it decides.
    names = pa.concat_arrays([assigned.groups.combine_chunks() for assigned in assignments])
    groups = pa.chunked_array(
        [names.take(np.argmax(masks, 0)[everyone] * len(is_scored) + everyone)]
    )

    is_test, numbers = settings.scoring.partition == "test", range(len(masks))
    per_round = len(masks) // split.repeats if is_test and split.has_folds else 1
    fitted = [a.rows("train") | (a.rows("validation") & is_test) for a in assignments]
    design = Design(
        kind=split.variation if is_test else "shuffled",
        rows=[np.flatnonzero(rows[is_scored]) for rows in masks],
        rounds=[numbers[start : start + per_round] for start in numbers[::per_round]],
        scored_to_fitted=int(np.sum(masks)) / max(1, int(np.sum(fitted))),
    )
    if not is_test and split.inner_folds:  # Each row was predicted by a fit on the other folds.
        design = replace(design, scored_to_fitted=1 / (split.inner_folds - 1))
    return LabelledSplits(
        splits=[table.labelled(*its) for its in files],
        design=design,
        ids=scored.ids,
        labels=scored.labels,
        dependence=Dependence.of(groups, scored.times),
        best_model=best_on_average(choices),
        slices=table.slices_among(is_scored),
    )


class _Table:
    """The labels and the subgroups, for any number of splits."""

    def __init__(self, scoring: Scoring, path: Path) -> None:
        finder = ColumnFinder(pq.read_schema(path).names, "the data")
        wanted, is_external = scoring.evaluate.slices, scoring.partition == "external"
        absent = [name for name in wanted if is_external and not finder.matches(name)]
        self._notes = [
            f"This set has no column {n!r}, so it has no such subgroups." for n in absent
        ]
        self._notes += only_if(scoring.splits_share_rows and not is_external, [SEVERAL_SPLITS])
        self._columns = {n: finder.find(n, "evaluate.slices") for n in wanted if n not in absent}
        self._scoring, self.samples = scoring, load_samples(path, list(self._columns.values()))

    def scored_rows(self, assigned: Assignment) -> Mask:
        return assigned.rows("validation" if self._scoring.partition == "validation" else "test")

    def labelled(
        self, assigned: Assignment, choices: Choices, ensemble: Path, members: Sequence[Path]
    ) -> LabelledPredictions:
        rows, scoring = self.scored_rows(assigned), self._scoring
        scored = self.samples.where(rows)
        return LabelledPredictions(
            partition=scoring.partition,
            ids=scored.ids,
            labels=scored.labels,
            dependence=Dependence.of(assigned.groups.filter(rows), scored.times),
            ensemble=load_aligned(ensemble, scored),
            members=by_model(load_members(members, scored)),
            baseline=choices.baseline_for(scored.schema.task, len(scored)),
            threshold=choices.threshold,
            conformal=choices.conformal,
            metric=choices.metric,
            is_threshold_fitted=choices.is_threshold_fitted,
            best_model=choices.best_model,
            reference=scoring.evaluate.reference,
            outside=choices.outside,
            stopping={
                model: rule
                for model in choices.scores
                if (rule := scoring.stopping.get(choices.winner_of(model)))
            },
            slices=self.slices_among(rows),
            notes=self._notes,
            is_one_of_several=scoring.splits_share_rows and scoring.partition != "external",
        )

    def slices_among(self, rows: Mask) -> dict[str, dict[str, Mask]]:
        if not self._scoring.splits_share_rows:
            return self._slices(self.samples.table.filter(rows))
        return {
            column: {name: its[rows] for name, its in slices.items() if its[rows].any()}
            for column, slices in self._of_all_rows.items()
        }

    @cached_property
    def _of_all_rows(self) -> dict[str, dict[str, Mask]]:
        return self._slices(self.samples.table)

    def _slices(self, table: pa.Table) -> dict[str, dict[str, Mask]]:
        dialect, codes = self._scoring.dialect, self._scoring.codes
        return {name: slices_of(table, own, dialect, codes) for name, own in self._columns.items()}

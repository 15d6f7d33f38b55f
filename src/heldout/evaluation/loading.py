"""A partition's stored files, gathered for scoring."""

import pyarrow.parquet as pq

from heldout.config.stages import Scoring
from heldout.data.names import ColumnFinder
from heldout.data.samples import load_samples
from heldout.evaluation.dependence import Dependence
from heldout.evaluation.labelled import LabelledPredictions
from heldout.evaluation.slices import slices_of
from heldout.predictions.members import by_model, load_aligned, load_members
from heldout.selection.record import Choices
from heldout.splits.assignment import Assignment
from heldout.storage.files import NamedFiles


def load_labelled(scoring: Scoring, inputs: NamedFiles) -> LabelledPredictions:
    samples, assignment, selection, ensemble = (
        inputs(name)[0] for name in ("samples", "assignment", "selection", "ensemble")
    )
    finder = ColumnFinder(pq.read_schema(samples).names, "the data")
    wanted, notes = scoring.evaluate.slices, []
    if scoring.splits_share_rows and scoring.partition != "external":
        notes.append(
            "With several splits the test rows are not sealed: one split's test rows are another's "
            "training or validation rows, so settings chosen by validation scores have met them."
        )
    if scoring.partition == "external":
        absent = [name for name in wanted if not finder.matches(name)]
        notes += [f"This set has no column {name!r}, so it has no such slices." for name in absent]
        wanted = [name for name in wanted if name not in absent]
    columns = {name: finder.find(name, "evaluate.slices") for name in wanted}

    everything = load_samples(samples, list(columns.values()))
    assigned = Assignment.load(assignment, everything)
    rows = assigned.rows("validation" if scoring.partition == "validation" else "test")
    scored, choices = everything.where(rows), Choices.load(selection)
    return LabelledPredictions(
        partition=scoring.partition,
        ids=scored.ids,
        labels=scored.labels,
        dependence=Dependence.of(assigned.groups.filter(rows), scored.times),
        ensemble=load_aligned(ensemble, scored),
        members=by_model(load_members(inputs("members"), scored)),
        baseline=choices.baseline_for(scored.schema.task, len(scored)),
        threshold=choices.threshold,
        metric=choices.metric,
        is_threshold_fitted=choices.is_threshold_fitted,
        best_model=choices.best_model,
        stopping={
            model: rule
            for model in choices.scores
            if (rule := scoring.stopping.get(choices.winner_of(model)))
        },
        slices={
            name: slices_of(scored.table, column, scoring.dialect, scoring.codes)
            for name, column in columns.items()
        },
        notes=notes,
    )

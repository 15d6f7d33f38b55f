"""The importance of every column to every model and to the ensemble, with what to know about it."""

from collections.abc import Collection, Iterator, Sequence

from heldout.config.explaining import Ranking
from heldout.evaluation.explanation import ENSEMBLE, Explanation
from heldout.evaluation.importance.members import ensembles_of, load_by_part
from heldout.evaluation.importance.permuting import PermutationScorer
from heldout.evaluation.importance.rows import HeldOutRows
from heldout.metrics.bootstrap import FEW_UNITS
from heldout.phrases import listed
from heldout.predictions.members import model_ensembles
from heldout.predictions.values import Predictions
from heldout.selection.record import Choices, Selection
from heldout.storage.files import NamedFiles

_NAMESAKE = "ensemble (model)"  # No model's name has a space.


def rank_columns(settings: Ranking, inputs: NamedFiles, rows: HeldOutRows) -> Explanation:
    selections = [Selection.load(path) for path in inputs("selections")]
    choices = [Choices.load(path) for path in inputs("choices")]
    members = load_by_part(inputs("permuted"), rows)
    by_part = list(map(model_ensembles, members))
    predictors = {
        _NAMESAKE if model == ENSEMBLE else model: [its[model] for its in by_part]
        for model in by_part[0]
    }
    weighted = {model for its in selections for model, weight in its.weights.items() if weight}
    if not (blocking := weighted - by_part[0].keys()):
        predictors = {ENSEMBLE: ensembles_of(members, selections, rows)} | predictors

    # An external set has one part and one threshold, however many splits predict it.
    thresholds = [choices[splits[0]].threshold for splits in rows.splits]
    scorer = PermutationScorer(rows, choices[0].metric, thresholds, settings.has_intervals)
    notes = [
        *_about_models(selections[0].weights.keys() - by_part[0].keys(), blocking, predictors),
        *_about_rows(settings, scorer, next(iter(predictors.values()), [])),
    ]
    return Explanation(
        metric=scorer.metric,
        samples=len(rows.samples),
        permutations=rows.permutations,
        importance=[row for each in predictors.items() for row in scorer.importances(*each)],
        notes=notes,
    )


def _about_models(
    untrained: Collection[str], blocking: Collection[str], names: Collection[str]
) -> Iterator[str]:
    if untrained:
        yield (
            "Importance is measured only in the models that heldout trained, which leaves out the "
            f"model named {listed(sorted(untrained))}."
        )
    if blocking:
        yield (
            "The ensemble has no importance or partial dependence, since it gives weight to "
            f"another tool's predictions: {listed(sorted(blocking))}."
        )
    if _NAMESAKE in names:
        yield f"The model named {ENSEMBLE} is listed as “{_NAMESAKE}”."


def _about_rows(
    settings: Ranking, scorer: PermutationScorer, predictions: Sequence[Predictions]
) -> Iterator[str]:
    rows = scorer.rows
    if len(rows.samples) < rows.available:
        yield (
            f"Importance rests on a random sample of {len(rows.samples):,} of the "
            f"{rows.available:,} rows."
        )
    if settings.partition == "validation":
        yield "These rows were used for tuning, so a column can seem more useful than it is."
    if predictions and (undefined := scorer.undefined_parts(predictions)):
        yield (
            f"{scorer.metric} is undefined on these rows, so no column has an importance."
            if undefined == len(predictions)
            else f"Importance leaves out {undefined} of {len(predictions)} splits, in which "
            f"{scorer.metric} is undefined."
        )
    if settings.has_intervals and (units := int(rows.units.max()) + 1) < FEW_UNITS:
        yield (
            f"The intervals of importance rest on only {units} independent samples or groups, "
            "and may be too narrow."
        )

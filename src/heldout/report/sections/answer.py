"""The answer in a few sentences, and how far it can be trusted."""

from collections.abc import Iterator
from dataclasses import dataclass

from heldout.evaluation.results import OPTIMISTIC
from heldout.phrases import counted, only_if
from heldout.report.estimates import Estimate, estimate
from heldout.report.evidence import Evidence
from heldout.report.numbers import difference_texts, number
from heldout.report.sections.design import design, refit_rows
from heldout.report.summary import FROM_AUDIT
from heldout.tasks.metric_names import metric_name


@dataclass(frozen=True)
class Standing:
    label: str
    sentence: str
    is_independent: bool = False


def standing(evidence: Evidence) -> Standing:
    summary = evidence.summary
    if evidence.is_validation:
        sentence = "Validation scores are optimistic: the choices were made on these rows."
        return Standing("Optimistic", sentence)
    if summary.looks is None:
        return Standing("Not on record", "No count of the looks at these rows is on record.")
    looks = f"{summary.looks} looks at these rows are"
    if summary.looks == 1:
        looks = "One look at these rows is"
    if not summary.independent:
        return Standing("Not independent", f"{looks} on record, so this result is not independent.")
    if (summary.results or 1) > 1:
        again = "but they were scored again with another result"
        return Standing("Scored again", f"{looks} on record, {again}.")
    if evidence.is_across_splits:
        return Standing("Cross-validated", f"{looks} on record.", True)
    return Standing("Independent", f"{looks} on record, so this result is independent.", True)


def scored_rows(evidence: Evidence) -> str:
    samples = evidence.overall.samples
    if evidence.external:
        return f"the {counted(samples, 'row')} of the {evidence.rows_name}"
    noun = "validation (tuning) row" if evidence.is_validation else "test row"
    return f"{counted(samples, noun)}, from {design(evidence)}"


def headline(evidence: Evidence) -> tuple[Estimate, Estimate]:
    """Return the ensemble's score and the baseline's."""
    ensemble = estimate(evidence.ensemble, evidence.metric)
    return ensemble, estimate(evidence.overall.baseline, evidence.metric, ensemble.like)


def answer(evidence: Evidence) -> list[str]:
    """Return the sentences that the terminal and the page open with."""
    ensemble, baseline = headline(evidence)
    name, (first, *others) = metric_name(evidence.metric), evidence.config.in_the_ensemble
    if evidence.task.targets:
        count = (evidence.ensemble.targets_averaged or {}).get(evidence.metric, 0)
        name = f"mean {name} over {counted(count, 'target')}"
    is_calibrated = evidence.config.select.calibration != "none"
    subject = "the ensemble" if others else first + only_if(is_calibrated, ", after calibration,")
    interval = only_if(ensemble.interval, f" (95% interval {ensemble.uncertainty})")
    sentences = [
        f"The {name} of {subject} is {ensemble.text}{interval} on {scored_rows(evidence)}.",
        only_if(
            baseline.value is not None,
            f"A baseline that ignores the features scores {baseline.text}.",
        ),
        *_reference(evidence, ensemble.like),
        *_sites(evidence, ensemble.like),
        *_final_model(evidence),
    ]
    return list(filter(None, sentences))


def _reference(evidence: Evidence, like: float | None) -> Iterator[str]:
    name = evidence.config.evaluate.reference
    for found in evidence.summary.comparisons:
        if (found.a, found.b) == ("ensemble", f"models.{name}") and not found.is_with_itself:
            score = estimate(evidence.overall.score_of(found.b), evidence.metric, like)
            difference, interval = difference_texts(found.difference, found.interval, like)
            yield (
                f"The reference model ({name}) has {score.text}, so the difference is "
                f"{difference}{only_if(interval, f' ({interval})')}."
            )


def _sites(evidence: Evidence, like: float | None) -> Iterator[str]:
    if not (ends := evidence.summary.new_site.get(evidence.metric)):
        return
    scores = [metrics.ensemble.metrics[evidence.metric] or 0.0 for metrics in evidence.results]
    lowest, highest, low, high = (number(n, like) for n in (min(scores), max(scores), *ends))
    yield (
        f"That is the mean of {len(scores)} scores from {lowest} to {highest}. For a new value of "
        f"“{evidence.config.split.column}”, the 95% prediction interval is {low} to {high}."
    )


def _final_model(evidence: Evidence) -> Iterator[str]:
    if evidence.is_of_the_refit:
        yield f"They were predicted by the final model, refitted on {refit_rows(evidence)}."
    elif evidence.refit and not evidence.is_validation:
        score = "cross-validated" if evidence.is_across_splits else "test"
        yield (
            f"The final model was refitted on {refit_rows(evidence)}. The {score} score is an "
            "estimate for this model."
        )


def cautions(evidence: Evidence) -> list[str]:
    """Return the stored notes, but for those that the page has in another place."""
    said = OPTIMISTIC, FROM_AUDIT
    warnings = [warning for selection in evidence.selections for warning in selection.warnings]
    notes = [note for note in evidence.summary.notes if not note.startswith(said)]
    return list(dict.fromkeys([*notes, *warnings, *evidence.warnings]))

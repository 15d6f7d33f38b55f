"""The first screen: the answer in a few sentences, a reader's questions, and what to do next."""

from collections.abc import Callable, Iterator

from heldout.core.task import metric_name
from heldout.phrases import counted, listed, only_if
from heldout.report.design import design, refit_rows, words
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.sections.checks import leak_verdict
from heldout.report.sections.comparisons import comparison_verdict
from heldout.report.sections.drivers import drivers_verdict
from heldout.report.sections.external import external_verdict
from heldout.report.sections.failures import failure_verdict
from heldout.report.sections.models import existing_scores
from heldout.report.sections.sample_size import size_verdict
from heldout.report.sections.sites import batch_sentences, site_sentences
from heldout.report.sections.trust import use_of_the_rows
from heldout.report.sections.validation import (
    benefit_verdict,
    calibration_sentences,
    calibration_verdict,
)
from heldout.report.sections.validation_size import validation_size_verdict
from heldout.report.sections.weights import cost_comparison, effective_size
from heldout.report.wording import (
    Estimate,
    difference_texts,
    estimate,
    with_article,
    without_copies,
)

_NAMED = 6


def title(evidence: Evidence) -> str:
    if given := evidence.config.report.title:
        return given
    targets = list(map(evidence.label, evidence.targets))
    start = f"Validation of {evidence.subject} for" if evidence.is_published else "Predicting"
    if evidence.outcome == evidence.task.positive:  # A code such as M says little by itself.
        return f"{start} {targets[0]}: “{evidence.outcome}”"
    if not evidence.task.targets:
        return f"{start} {evidence.about_the_target(evidence.terms.subject)}"
    return f"{start} {listed(targets) if len(targets) <= 3 else f'{len(targets)} targets'}"


def scored_rows(evidence: Evidence) -> str:
    samples = evidence.overall.samples
    if evidence.external or evidence.is_published:
        return f"the {counted(samples, 'row')} of the {words(evidence).rows}"
    noun = "validation (tuning) row" if evidence.is_validation else "test row"
    return f"{counted(samples, noun)}, from {design(evidence)}"


def headline(evidence: Evidence) -> tuple[Estimate, Estimate]:
    """Return the ensemble's score and the baseline's."""
    ensemble = estimate(evidence.ensemble, evidence.metric)
    return ensemble, estimate(evidence.overall.baseline, evidence.metric, ensemble.like)


def answer(evidence: Evidence) -> list[str]:
    """Return the sentences that the terminal opens with."""
    ensemble, baseline = headline(evidence)
    guess = f"A baseline that ignores the features scores {baseline.text}."
    return [
        *lead(evidence),
        *only_if(baseline.value is not None, [guess]),
        *_reference(evidence, ensemble.like),
        *what_it_holds_for(evidence),
    ]


def lead(evidence: Evidence) -> list[str]:
    """Return the headline, and the scores that must be read beside it."""
    calibration = only_if(evidence.is_published, calibration_sentences(evidence))
    sentences = [
        main_sentence(evidence),
        *existing_scores(evidence, [evidence.subject]),
        *effective_size(evidence),
        *calibration,
        *without_copies(evidence.overall),
        *batch_sentences(evidence),
    ]
    return evidence.said(sentences)


def main_sentence(evidence: Evidence) -> str:
    name, score = metric_name(evidence.metric), headline(evidence)[0]
    if evidence.task.targets:
        count = (evidence.ensemble.targets_averaged or {}).get(evidence.metric, 0)
        name = f"mean {name} over {counted(count, 'target')}"
    interval = only_if(score.interval, f" (95% interval {score.uncertainty})")
    return (
        f"{with_article(name)} of {evidence.subject} is {score.text}{interval} on "
        f"{scored_rows(evidence)}."
    )


def what_it_holds_for(evidence: Evidence) -> list[str]:
    return evidence.said(
        [*cost_comparison(evidence), *site_sentences(evidence), *_final_model(evidence)]
    )


def make_up(evidence: Evidence) -> str:
    if len(evidence.config.in_the_ensemble) == 1:
        return ""
    first, *others = models = evidence.weighted_models
    names = listed(models) if len(models) <= _NAMED else f"{len(models)} models"
    return (
        f"The ensemble is a weighted average of {names}."
        if others
        else f"The ensemble gives all its weight to {first}."
    )


def verdicts(evidence: Evidence) -> list[Verdict]:
    askers: tuple[Callable[[Evidence], Verdict | None], ...] = (
        external_verdict,
        comparison_verdict,
        leak_verdict,
        size_verdict,
        drivers_verdict,
        failure_verdict,
    )
    if evidence.is_published:
        askers = (
            external_verdict,
            calibration_verdict,
            benefit_verdict,
            comparison_verdict,
            validation_size_verdict,
            failure_verdict,
        )
    found = (ask(evidence) for ask in askers)
    return evidence.said([its for its in found if its and (its.answer or its.reason)])


def next_steps(evidence: Evidence) -> Iterator[str]:
    if leak_verdict(evidence).is_warning:
        yield "Settle the warnings about leaks before you rely on this score."
    if evidence.is_validation:
        yield "Make every choice now. Then run `snakemake --cores 2 final` for the score to report."
    elif not use_of_the_rows(evidence).is_sound:
        yield evidence.said(
            "Say in the paper how often these rows were used, or evaluate on new rows."
        )
    elif evidence.is_published and evidence.task.predicts_probabilities:
        yield (
            "Report discrimination and calibration together, with their intervals; report.docx "
            "has the methods, tables and figures."
        )
    else:
        yield (
            "Report this score with its interval; report.docx has the methods, tables and figures."
        )
        if not evidence.config.data.external:
            yield "To learn whether it holds elsewhere, validate it on an external data set."


def _reference(evidence: Evidence, like: float | None) -> Iterator[str]:
    name = evidence.config.evaluate.reference
    for found in evidence.overall.comparisons:
        if (found.a, found.b) == ("ensemble", f"models.{name}") and not found.is_with_itself:
            score = estimate(evidence.overall.score_of(found.b), evidence.metric, like)
            difference, interval = difference_texts(found.difference, found.interval, like)
            yield (
                f"The reference model ({name}) has {score.text}, so the difference is "
                f"{difference}{only_if(interval, f' ({interval})')}."
            )
            yield from existing_scores(evidence, [name])


def _final_model(evidence: Evidence) -> Iterator[str]:
    if evidence.is_of_the_refit:
        yield f"These rows were predicted by the final model, refitted on {refit_rows(evidence)}."
    elif evidence.refit and not evidence.is_validation:
        score = words(evidence).score
        yield (
            f"The final model was refitted on {refit_rows(evidence)}. The {score} score is an "
            "estimate for this model."
        )
        if dropped := [its for its in evidence.weighted_models if not evidence.refit.weights[its]]:
            yield f"It gives no weight to {listed(dropped)}."

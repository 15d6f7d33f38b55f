"""How often the scored rows have been used, and the warnings that qualify the score."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from heldout.core.task import metric_name
from heldout.evaluation.results import OPTIMISTIC, SEVERAL_SPLITS, USED_AGAIN
from heldout.phrases import only_if
from heldout.reading.study_record import UNUSED_LABELS
from heldout.report.design import words
from heldout.report.evidence import Evidence
from heldout.report.voice import without_advice
from heldout.report.wording import Estimate, about_tries, estimate, with_article

FIRST_USE = "This is the first evaluation on these test rows."
_NOTABLE, _GROSS = 1.05, 2


@dataclass(frozen=True)
class Use:
    label: str
    sentence: str
    is_sound: bool = False
    """Whether the score can be reported without a word on how these rows were used."""


def use_of_the_rows(evidence: Evidence) -> Use:
    overall, looks = evidence.overall, _looks(evidence)
    sentence = evidence.said(" ".join(filter(None, [looks.sentence, about_tries(overall)])))
    if looks.is_sound and overall.lacks_a_correction:
        return Use("Not corrected for every try", sentence)
    if looks.is_sound and overall.ensemble_uncorrected:
        return Use(f"Corrected for {overall.tries} tries", sentence, is_sound=True)
    return replace(looks, sentence=sentence)


def _looks(evidence: Evidence) -> Use:
    overall = evidence.overall
    if evidence.is_validation:
        sentence = "Validation (tuning) scores are optimistic: the choices were made on these rows."
        return Use("Tuning data, so optimistic", sentence)
    if overall.looks is None:
        return Use("Use not recorded", "The ledger has no count of evaluations on these rows.")
    if not overall.independent:
        sentence = f"{USED_AGAIN} {overall.looks} times, so the score may be optimistic."
        return Use(f"Test set used {overall.looks} times", sentence)
    if (overall.results or 1) > 1:
        sentence = (
            "These test rows were scored again with another result, though the settings were the "
            "same."
        )
        return Use("Scored again", sentence)
    sentence = only_if(overall.is_first_evaluation, FIRST_USE)
    return Use(words(evidence).first_use, sentence, is_sound=True)


def cautions(evidence: Evidence) -> list[str]:
    """Return the stored notes, but for those that the page has in another place."""
    said = OPTIMISTIC, SEVERAL_SPLITS, USED_AGAIN, UNUSED_LABELS
    of_fits = [
        *(its for chosen in evidence.selections for its in chosen.warnings),
        *evidence.warnings,
    ]
    where = only_if(len(evidence.splits) > 1, " (In at least one split.)")
    found = (
        without_advice(its) + end
        for texts, end in (
            ([*weak_ensemble(evidence), *evidence.overall.notes], ""),
            (of_fits, where),
        )
        for its in texts
        if not its.startswith(said)
    )
    return evidence.said(list(dict.fromkeys(found)))


def weak_ensemble(evidence: Evidence) -> Iterator[str]:
    """Warn if it trails the best model by 5% of its error and by more than noise, or by far."""
    best, metric = evidence.overall.best_model, evidence.metric
    if not best or evidence.is_one_model:
        return
    own = estimate(evidence.ensemble, metric)
    rival = estimate(evidence.overall.models[best].ensemble, metric, own.like)
    headline = evidence.overall.headline
    if own.value is None or rival.value is None or not headline.is_gain(rival.value - own.value):
        return
    ideal = headline.bounds[not headline.lower_is_better]
    is_clear = any(
        Estimate(found.difference, found.interval, None).excludes_zero
        for found in evidence.overall.comparisons
        if (found.a, found.b) == ("ensemble", f"models.{best}")
    )
    is_far = abs(own.value - ideal) > (_NOTABLE if is_clear else _GROSS) * abs(rival.value - ideal)
    if is_far or (is_clear and math.isinf(ideal)):
        advice = "Report both, since choosing after a test evaluation flatters the score."
        if evidence.is_validation:
            advice = "Check select.weights and select.calibration, or remove the weak models."
        yield (
            f"{with_article(metric_name(metric))} of {evidence.subject} ({own.text}) is worse than "
            "that of "
            f"{best} alone ({rival.text}). {advice}"
        )

"""Whether averaging helped, and which differences are more than noise."""

from collections.abc import Iterator, Sequence

from heldout.core.task import metric_name
from heldout.evaluation.comparisons import distinct
from heldout.evaluation.results import Comparison
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.sections.models import existing_scores, model_rows
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import Estimate, difference_texts, estimate, number, p_clause, p_text

_ALPHA = 0.05
_UNADJUSTED = "not after adjusting for several comparisons"
_NAMES = {
    "equal_weight": "equal weights",
    "members": "all members' mean score",
}


_ENSEMBLE_VERDICTS = {
    "better": "The ensemble is better by more than noise.",
    "worse": "The ensemble is worse by more than noise.",
    "not clearly different": "That difference could be noise.",
    **{
        f"{side}, but {_UNADJUSTED}": f"The ensemble is {side}, but {_UNADJUSTED}."
        for side in ("better", "worse")
    },
}


def ensembling(evidence: Evidence) -> Iterator[str]:
    """Say whether averaging helped: over a model's seeds, and over the models."""
    metric, models = evidence.metric, {p.name: p for p in model_rows(evidence) if p.kind == "model"}
    ensemble = estimate(evidence.ensemble, metric)
    by_model = {
        name: evidence.overall.headline.sign * (model.headline.value - model.seed_mean)
        for name, model in models.items()
        if model.headline.value is not None and model.seed_mean is not None
    }
    if len(by_model) == 1:
        model = models[next(iter(by_model))]
        yield (
            f"Averaged over its seeds, {model.name} scores {model.headline.text}; a single seed "
            f"scores {model.seeds}."
        )
    elif by_model:
        # Equal seeds, as a deterministic estimator has, differ from their average by rounding.
        helped = sum(gain > 1e-9 * abs(ensemble.value or 0) for gain in by_model.values())
        yield (
            f"For {helped} of {len(by_model)} models, averaging the seeds' predictions beat the "
            f"seeds' mean {metric_name(metric)}."
        )
    best = models.get(evidence.overall.best_model or "")
    if len(evidence.config.in_the_ensemble) > 1 and best:
        yield (
            f"The ensemble scores {ensemble.text}, and {best.name}, its best "
            f"model on the tuning rows, scores {best.headline.text}."
        )
        for comparison in (c for c in evidence.overall.comparisons if not c.is_with_itself):
            if (comparison.a, comparison.b) == ("ensemble", f"models.{best.name}"):
                yield _ENSEMBLE_VERDICTS.get(
                    _verdict(comparison, evidence), "That difference was not tested."
                )


def comparison_verdict(evidence: Evidence) -> Verdict | None:
    """Compare with the reference model or, if none is set, with the baseline."""
    reference = evidence.config.evaluate.reference
    rival = f"models.{reference}" if reference and reference != evidence.subject else "baseline"
    pairs = {(found.a, found.b): found for found in evidence.overall.comparisons}
    if not (found := pairs.get(("ensemble", rival))) or found.difference is None:
        return None
    own = estimate(evidence.ensemble, evidence.metric)
    other = estimate(evidence.overall.score_of(rival), evidence.metric, own.like)
    name = "a baseline that ignores the features" if rival == "baseline" else reference
    reason = f"It scores {own.text}, against {other.text} for {name}: {_difference(found, own)}."
    verdict = _verdict(found, evidence)
    if evidence.overall.without_copies:
        sentence, verdict = _without_copies(evidence, rival, verdict)
        reason = f"{sentence} On all rows, it{reason.removeprefix('It')}"
    reason = " ".join(
        [reason, *existing_scores(evidence, only_if(rival != "baseline", [reference]))]
    )
    score = evidence.config.column_scores().get(reference or "")
    if score and set(score.column) <= evidence.used_columns:
        reason += " That score is also one of the model's own features."
    answer = {"better": "Yes.", "worse": "No, it is worse.", "not tested": "Not tested here."}.get(
        verdict, "Not clearly."
    )
    answer = f"It is {verdict}." if _UNADJUSTED in verdict else answer
    question = f"Does it beat {'guessing' if rival == 'baseline' else reference}?"
    return Verdict(question, answer, reason, "models", verdict not in ("better", "not tested"))


def _without_copies(evidence: Evidence, rival: str, on_all_rows: str) -> tuple[str, str]:
    """Return a sentence and the verdict. That must hold on all rows too, where tries count."""
    overall = evidence.overall
    assert overall.without_copies
    own = estimate(overall.without_copies, evidence.metric)
    found = next((its for its in overall.comparisons_without_copies if its.b == rival), None)
    if not found or found.difference is None or own.value is None:
        return "Without the rows that have a copy, no comparison can be made.", "not tested"
    other, verdict = number(own.value - found.difference, own.like), _verdict(found, evidence)
    return (
        f"Without the rows that have a copy, it scores {own.text} against {other}: "
        f"{_difference(found, own)}.",
        "not clearly different" if verdict == "better" != on_all_rows else verdict,
    )


def _difference(found: Comparison, own: Estimate) -> str:
    difference, interval = difference_texts(found.difference, found.interval, own.like)
    p_value = "" if found.p_value is None else f"adjusted {p_clause(found.p_value)}"
    aside = "; ".join(filter(None, [interval, p_value]))
    return f"a difference of {difference}" + only_if(aside, f" ({aside})")


def gains(evidence: Evidence) -> Table | None:
    """Within one split only: the intervals are over its samples."""
    if not (comparisons := [gain for gain in evidence.overall.gains if not gain.is_with_itself]):
        return None
    return _table(
        f"What averaging changed in {metric_name(evidence.metric)}", comparisons, evidence
    )


def differences(evidence: Evidence) -> Table | None:
    if not (comparisons := _comparisons(evidence)):
        return None
    return _table(f"Differences in {metric_name(evidence.metric)}", comparisons, evidence)


def _table(title: str, comparisons: Sequence[Comparison], evidence: Evidence) -> Table:
    like = estimate(evidence.ensemble, evidence.metric).like
    is_tested = any(comparison.p_value is not None for comparison in comparisons)
    rows = []
    for comparison in comparisons:
        difference, interval = difference_texts(comparison.difference, comparison.interval, like)
        cells: list[Cell | str] = [
            f"{name_of(comparison.a, evidence)} − {name_of(comparison.b, evidence)}"
        ]
        cells.append(Cell(difference, interval))
        p_value = comparison.p_value
        cells += ["", ""] if p_value is None else [p_text(p_value), _verdict(comparison, evidence)]
        rows.append(Row(cells))
    note = only_if(
        any(c.interval for c in comparisons), "Ranges are 95% intervals of paired differences. "
    )
    if is_tested:
        note += f"p is Holm-adjusted, and the verdict is at {_ALPHA}. Intervals are not adjusted."
    elif evidence.is_validation:
        note += "Nothing is tested on tuning rows, since the choices were made on them."
    header = ["Models", "Difference", "p", "The first is"]
    return Table(title, header, rows, note, words=(0, len(header) - 1))


def _comparisons(evidence: Evidence) -> list[Comparison]:
    return [
        c
        for c in distinct(evidence.overall.comparisons)
        if c.b == "baseline" or not c.is_with_itself
    ]


def _verdict(comparison: Comparison, evidence: Evidence) -> str:
    """Never contradict the interval, which unlike the p-value is not adjusted."""
    interval, p_value = comparison.interval, comparison.p_value
    has_zero = interval is not None and not Estimate(None, interval, None).excludes_zero
    if p_value is None or comparison.difference is None:
        return "not tested"
    metric = evidence.task.metric(comparison.metric)
    side = "better" if metric.is_gain(comparison.difference) else "worse"
    if p_value < _ALPHA and not has_zero:
        return side
    return f"{side}, but {_UNADJUSTED}" if interval and not has_zero else "not clearly different"


def name_of(model: str, evidence: Evidence) -> str:
    """Name one side of a comparison."""
    if model.startswith("members."):
        return "its seeds' mean score"
    names = _NAMES | {"ensemble": evidence.subject.removeprefix("the ")}
    return names.get(model, model.removeprefix("models."))

"""Which columns the predictions rest on."""

import numpy as np

from heldout.core.task import metric_name
from heldout.explain.explanation import ENSEMBLE, Importance
from heldout.phrases import counted, listed, only_if
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.sections.equations import without_embeddings
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import Estimate, estimate

NOT_CAUSAL = (
    "Importance says what the score depends on, and not what causes the outcome. Correlated "
    "columns "
    "share their importance, so each can look unimportant."
)
_QUESTION = "What drives it?"
_NAMED, _LISTED, _MODELS = 3, 40, 7
_ONE_WAY = 0.8


def importances(evidence: Evidence, model: str = ENSEMBLE) -> dict[str, Estimate]:
    """Return each column's, with the most important first."""
    like = estimate(evidence.ensemble, evidence.metric).like
    stored = evidence.explanation.importance if evidence.explanation else []
    return {its.column: _estimate(its, like) for its in stored if its.model == model}


def importance_table(evidence: Evidence) -> Table | None:
    if not (explanation := evidence.explanation) or not explanation.importance:
        return None
    models = list(dict.fromkeys(its.model for its in explanation.importance))
    models = [name for name in models if not (name == ENSEMBLE and evidence.is_one_model)][:_MODELS]
    if not models:
        return None
    by_model = [importances(evidence, name) for name in models]
    rows = [
        Row(
            [
                evidence.label(column),
                *(Cell.of(its[column]) if column in its else "" for its in by_model),
            ]
        )
        for column in list(by_model[0])[:_LISTED]
    ]
    header = ["Column", *(evidence.subject_title if name == ENSEMBLE else name for name in models)]
    note = (
        f"How much worse the score ({metric_name(evidence.metric)}) gets when the column is "
        "shuffled. "
    )
    note += "importance.csv has every model and column."
    return Table("Importance in each model", header, rows, note, style="stacked")


def drivers_verdict(evidence: Evidence) -> Verdict:
    if not (found := importances(evidence)):
        reason = "The study did not measure the importance of its columns."
        if evidence.config.evaluate.importance:
            notes = evidence.explanation.notes if evidence.explanation else []
            reason = " ".join(notes) or "With inner folds, it is measured on the test rows."
        has_terms = any(
            without_embeddings(its, evidence).coefficients for its in evidence.glms.values()
        )
        return Verdict(
            _QUESTION,
            "Not measured.",
            reason,
            "drivers" if has_terms or evidence.equations or evidence.explanation else "",
        )
    ranked = [name for name, its in found.items() if (its.value or 0) > 0]
    clear = [name for name in ranked if found[name].excludes_zero or not found[name].interval]
    if not (named := (clear or ranked)[:_NAMED]):
        return Verdict(_QUESTION, "No single column.", "Shuffling none makes it worse.", "drivers")
    them = "it" if len(named) == 1 else "them, one at a time,"
    losses, others = listed(found[name].text for name in named), len(clear) - _NAMED
    reason = f"Shuffling {them} worsens the score by {losses}."
    reason += only_if(not clear, " But every interval includes 0.")
    reason += only_if(
        others > 0, f" {counted(others, 'more column matters', 'more columns matter')} too."
    )
    if trends := list(filter(None, (_trend(evidence, name) for name in named))):
        reason += f" The prediction {listed(trends)}."
    answer = f"{'Mostly' if clear else 'Perhaps'} {listed(map(evidence.label, named))}."
    return Verdict(_QUESTION, answer, reason, "drivers")


def _trend(evidence: Evidence, column: str) -> str:
    """Say which way a single output moves with a column, if it keeps to one way."""
    for found in evidence.explanation.dependence if evidence.explanation else []:
        if found.column == column and (means := found.means.get("")):
            if found.kind == "categorical":
                level = evidence.level(column, str(found.values[int(np.argmax(means))]))
                return f"is highest where {evidence.label(column)} is {level}"
            change = means[-1] - means[0]
            if abs(change) > _ONE_WAY * np.abs(np.diff(means)).sum():
                return f"{'rises' if change > 0 else 'falls'} with {evidence.label(column)}"
    return ""


def _estimate(stored: Importance, like: float | None) -> Estimate:
    low, high = stored.low, stored.high
    return Estimate(stored.importance, None if low is None or high is None else (low, high), like)

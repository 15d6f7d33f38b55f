"""The answer in a sentence, and how far it can be trusted."""

from dataclasses import dataclass

from heldout.evaluation.results import OPTIMISTIC
from heldout.phrases import counted, only_if
from heldout.report.estimates import Estimate, estimate
from heldout.report.evidence import Evidence
from heldout.report.numbers import sd_text, span, span_of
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
        return Standing(
            "Not sealed",
            f"{looks} on record, but they were not sealed: one split's test rows can be "
            "another's training or validation rows.",
        )
    return Standing("Independent", f"{looks} on record, so this result is independent.", True)


def scored_rows(evidence: Evidence) -> str:
    sizes = [metrics.samples for metrics in evidence.results]
    if evidence.is_across_splits:
        return f"the {evidence.rows_name} of {len(sizes)} splits ({span(sizes)} samples each)"
    return f"the {evidence.rows_name} ({counted(sizes[0], 'sample')})"


def headline(evidence: Evidence) -> tuple[Estimate, Estimate]:
    """Return the ensemble's score and the baseline's."""
    ensemble = estimate(evidence.ensembles, evidence.metric)
    baselines = [metrics.baseline for metrics in evidence.results]
    return ensemble, estimate(baselines, evidence.metric, ensemble.like)


def sentence(evidence: Evidence) -> str:
    ensemble, baseline = headline(evidence)
    name = metric_name(evidence.metric)
    if evidence.task.targets:
        counts = [(s.targets_averaged or {}).get(evidence.metric, 0) for s in evidence.ensembles]
        name = f"mean {name} over {span_of(counts, 'target')}"
    value = ensemble.text
    if ensemble.sd is not None:
        value += f" on average (sd over splits {sd_text(ensemble.sd, ensemble.like)})"
    elif ensemble.interval:
        value += f" (95% interval {ensemble.uncertainty})"
    against = f", against {baseline.text} for a baseline that ignores the features"
    return (
        f"On {scored_rows(evidence)}, the ensemble's {name} is {value}"
        f"{only_if(baseline.value is not None, against)}."
    )


def cautions(evidence: Evidence) -> list[str]:
    """Return the stored notes, but for those that the page has in another place."""
    said = OPTIMISTIC, FROM_AUDIT
    warnings = [warning for selection in evidence.selections for warning in selection.warnings]
    notes = [note for note in evidence.summary.notes if not note.startswith(said)]
    return list(dict.fromkeys([*notes, *warnings]))

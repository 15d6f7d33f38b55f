"""An external set's scores beside the study's own."""

from heldout.core.task import metric_name
from heldout.phrases import listed
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.sections.models import other_metrics
from heldout.report.sections.rows import differing_columns
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import Estimate, estimate, gap, metric_title, with_article

_QUESTION = "Does it hold up elsewhere?"


def internal_and_external(evidence: Evidence) -> Table | None:
    if not evidence.internal:
        return None
    names = dict.fromkeys([evidence.metric, *other_metrics(evidence), *evidence.terms.per_subgroup])
    rows = [Row([metric_title(name), *map(Cell.of, _scores(evidence, name))]) for name in names]
    own = "Study" if evidence.is_published else "Internal"
    header = [
        "Metric",
        f"{own} ({evidence.internal.samples:,} rows)",
        f"External ({evidence.overall.samples:,} rows)",
        f"External − {own.lower()}",
    ]
    note = (
        f"The {own.lower()} score is that of the study's own test rows. Ranges are 95% intervals."
    )
    return Table(f"{own} and external scores", header, rows, note)


def external_verdict(evidence: Evidence) -> Verdict | None:
    if pages := evidence.external_pages:
        each = (page.removeprefix("../") for page in pages.values())
        reason = f"Each external set has a report of its own, once it is evaluated: {listed(each)}."
        return Verdict(_QUESTION, "", reason, "")
    if not evidence.internal:
        return None
    internal, external, change = _scores(evidence, evidence.metric)
    is_worse = change.excludes_zero and not evidence.overall.headline.is_gain(change.value or 0)
    answer = "It does better here." if change.excludes_zero else "No clear change."
    answer = "It does worse here." if is_worse else answer if change.interval else "Not tested."
    reason = (
        f"{with_article(metric_name(evidence.metric))} goes from {internal.text} on the study's "
        "own test "
        "rows "
        f"to {external.text}, a change of {change.in_full}. {differing_columns(evidence)}"
    )
    if evidence.internal.effective_samples and not evidence.overall.effective_samples:
        reason += (
            " The study's score is weighted and this one is not. If these rows were sampled as the "
            f"study's were, give them the column “{evidence.config.data.weight}”."
        )
    return Verdict(_QUESTION, answer, reason, "external", is_worse)


def _scores(evidence: Evidence, metric: str) -> tuple[Estimate, Estimate, Estimate]:
    assert evidence.internal
    external = estimate(evidence.ensemble, metric)
    internal = estimate(evidence.internal.shown_score(metric), metric, external.like)
    return internal, external, gap(external, internal)

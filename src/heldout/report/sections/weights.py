"""What the report says of sample weights, of costs, and of the metrics that a study adds."""

from collections.abc import Iterator

from heldout.core.added_metrics import COST, OF_THE_TOP, Cut
from heldout.core.task import metric_name
from heldout.phrases import listed
from heldout.report.evidence import Evidence
from heldout.report.wording import estimate


def effective_size(evidence: Evidence) -> Iterator[str]:
    overall = evidence.overall
    if size := overall.effective_samples:
        yield (
            f"The rows are weighted by {evidence.quoted(evidence.config.data.weight)}, and their "
            f"effective sample size is {size:,.0f}."
        )
    elif evidence.config.data.weight:
        yield (
            "These rows all count the same, though the study has sample weights. Their scores hold "
            "for the population only if they are a random sample of it."
        )


def weight_methods(evidence: Evidence) -> Iterator[str]:
    if column := evidence.config.data.weight:
        if evidence.config.trains:
            yield (
                f"The sample weights in {evidence.quoted(column)} entered the fits and the choices."
            )
        if size := evidence.overall.effective_samples:
            yield (
                f"The scores were weighted by {evidence.quoted(column)}, and Kish's effective "
                f"sample size was {size:,.0f}. Intervals treat the weights as known, and make no "
                "allowance for the strata of the sampling design."
            )
        else:
            yield "The evaluated rows all had the same weight."


def costs_in_words(costs: tuple[float, float]) -> str:
    return f"a cost of {costs[0]:g} for a false positive and {costs[1]:g} for a false negative"


def cost_comparison(evidence: Evidence) -> Iterator[str]:
    if not (simple := evidence.overall.cost_of_acting_on):
        return
    own = estimate(evidence.ensemble, COST)
    everyone, no_one = (estimate(simple[it], COST, own.like).text for it in ("everyone", "no_one"))
    start = f"Its cost per row is {own.in_full}. " * (evidence.metric != COST)
    yield f"{start}Acting on everyone would cost {everyone} per row, and acting on no one {no_one}."


def added_methods(evidence: Evidence) -> Iterator[str]:
    added = evidence.task.added
    measures = {cut.measure for cut in map(Cut.named, added.cuts) if cut}
    if not measures.isdisjoint(OF_THE_TOP):
        yield "Rows that were tied at the edge of a top share counted in proportion."
    if "sensitivity" in measures:
        yield (
            "Sensitivity at a set specificity is the highest that any threshold gave on the "
            "evaluated rows with at least that specificity."
        )
    if added.own:
        each = (f"{metric_name(name)} ({own.function})" for name, own in added.own.items())
        yield f"We computed {listed(each)} with our own code."

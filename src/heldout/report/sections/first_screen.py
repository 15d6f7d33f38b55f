"""The first screen: the reader's questions with their answers, and what to do next."""

from collections.abc import Iterator

from heldout.phrases import listed
from heldout.report.evidence import Evidence
from heldout.report.parts import Verdict
from heldout.report.sections.cases import failure_verdict
from heldout.report.sections.checks import leak_verdict
from heldout.report.sections.differences import comparison_verdict
from heldout.report.sections.drivers import drivers_verdict
from heldout.report.sections.external import external_verdict
from heldout.report.sections.sample_size import size_verdict
from heldout.report.sections.trust import use_of_the_rows


def title(evidence: Evidence) -> str:
    targets = evidence.targets
    if not evidence.task.targets:
        return f"Predicting {evidence.about_the_target(evidence.terms.subject, targets[0])}"
    return f"Predicting {listed(targets) if len(targets) <= 3 else f'{len(targets)} targets'}"


def verdicts(evidence: Evidence) -> list[Verdict]:
    askers = (
        external_verdict,
        comparison_verdict,
        leak_verdict,
        size_verdict,
        drivers_verdict,
        failure_verdict,
    )
    return [found for ask in askers if (found := ask(evidence)) and (found.answer or found.reason)]


def next_steps(evidence: Evidence) -> Iterator[str]:
    if leak_verdict(evidence).is_warning:
        yield "Settle the warnings about leaks before you rely on this score."
    if evidence.is_validation:
        yield "Make every choice now. Then run `snakemake --cores 2 final` for the score to report."
    elif not use_of_the_rows(evidence).is_first:
        yield "Say in the paper how often these rows were scored, or evaluate on new rows."
    else:
        yield (
            "Report this score with its interval; report.docx has the methods, tables and figures."
        )
        if not evidence.config.data.external:
            yield "To learn whether it holds elsewhere, add a table under `data.external`."

"""The last lines of a run."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from heldout.audit.overview import Overview
from heldout.evaluation.ledger import LEDGER
from heldout.phrases import changed_in_mid_run, only_if, wrapped
from heldout.storage.files import RESULTS
from heldout.workflow.job import why_stopped
from heldout.workflow.plan import Plan, is_configured, receipt_pattern
from heldout.workflow.receipts import Trail

_AUDIT = f"{RESULTS}/audit.json"
_VALIDATION = f"{RESULTS}/validation/summary.txt"
_TEST = f"{RESULTS}/test/summary.txt"


def after_failure(logs: Mapping[str, Path]) -> str:
    """Return the message of each rule's log, once each."""
    messages = (why_stopped(log) for log in logs.values())
    return "\n\n".join(f"Error: {message}" for message in dict.fromkeys(messages) if message)


def after_change(reason: str) -> str:
    return f"Error: {changed_in_mid_run(reason, 'Its results are out of date')}"


def after_success(plan: Plan) -> str:
    trail = Trail()
    return "\n\n".join([*_results(plan, trail), *_leftovers(plan, trail)])


def _results(plan: Plan, trail: Trail) -> Iterator[str]:
    def is_asked(stage: str, **wildcards: str) -> bool:
        return Path(receipt_pattern(stage).format(**wildcards)) in plan.asked

    def is_current(file: str) -> bool:
        return not plan.why_stale([file], trail)

    asked = only_if(is_asked("report", partition="validation"), [_VALIDATION])
    sealed = only_if(is_asked("report", partition="test"), [_TEST])
    sealed += (
        _external(n) for n in plan.config.data.external if is_asked("report_external", name=n)
    )
    asked += sealed
    if all(Path(name).exists() for name in asked) and plan.why_stale(asked, trail):
        yield "The results on disk are stale: a file or a setting has changed. Run again."
    if not is_current(_AUDIT):
        return
    overview = Overview.load(Path(_AUDIT))
    is_scored = is_asked("report", partition="validation") and is_current(_VALIDATION)
    if not is_scored:
        yield overview.contents()
    yield overview.warnings()
    summaries = [_VALIDATION] if is_scored else []
    warnings = (
        warning for receipt in trail.upstream_of(summaries)[0] for warning in receipt.warnings
    )
    yield from (wrapped(warning, "Warning: ") for warning in dict.fromkeys(warnings))
    summaries += filter(is_current, sealed)
    for summary in summaries:
        yield Path(summary).read_text(encoding="utf-8").rstrip()
    pages = [Path(summary).with_name("report.html").resolve() for summary in summaries]
    yield "\n".join([*(f"Report: {page}" for page in pages), f"All results: {RESULTS.resolve()}"])
    if not sealed:
        yield from _state_of_the_seal(plan, trail, is_scored)


def _state_of_the_seal(plan: Plan, trail: Trail, is_scored: bool) -> Iterator[str]:
    """Say where the test set stands, and nothing that depends on its labels."""
    on_disk = [name for name in trail.writers if _is_sealed(name) and Path(name).exists()]
    if on_disk:
        made = [name for name in _sealed_summaries(plan) if name in on_disk or name == _TEST]
        if not plan.why_stale(made, trail):
            yield f"The test results in {Path(_TEST).parent} are up to date."
        else:
            yield (
                "The test results on disk are stale: the study has changed since they were made. "
                "The target `final` replaces them, and counts a new look if the predictions' "
                "data or settings differ."
            )
    elif LEDGER.exists():
        yield f"This run opened no test set. {LEDGER} lists the looks so far."
    elif is_scored:
        state = (
            "No test set is scored yet"
            if plan.config.split.is_several
            else "The test set is sealed"
        )
        yield f"{state}. When every choice is made, run the same command with the target `final`."


def _leftovers(plan: Plan, trail: Trail) -> Iterator[str]:
    """Name results, such as a removed model's, that would otherwise pass for current ones."""
    if plan.why_stale([_VALIDATION], trail):
        return
    kept = {
        name
        for name, receipt in trail.writers.items()
        if is_configured(receipt.recipe, plan.config)
    }
    used = {folder for name in kept for folder in Path(name).parents}
    unused = filter(Path.exists, map(Path, trail.writers.keys() - kept))
    if folders := sorted({_outermost(path, used) for path in unused}):
        more = f" and {len(folders) - 4} more" if len(folders) > 4 else ""
        yield f"Left from earlier settings, and no longer used: {', '.join(folders[:4])}{more}."


def _outermost(path: Path, used: set[Path]) -> str:
    return str(next(p for p in [*reversed(path.parents), path] if p not in used))


def _sealed_summaries(plan: Plan) -> list[str]:
    return [_TEST, *map(_external, plan.config.data.external)]


def _external(name: str) -> str:
    return f"{RESULTS}/external/{name}/summary.txt"


def _is_sealed(name: str) -> bool:
    _, first, *rest = Path(name).parts
    return first in ("test", "external") or rest[:1] == ["test"]

"""The end of a run: its last lines, and putting away the test reports that it made stale."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path

from heldout.audit.record import Overview
from heldout.phrases import changed_in_mid_run, listed, only_if, wrapped
from heldout.storage.layout import EXTERNAL, REFIT, Layout
from heldout.study.plan import Plan, glms_of, has_coefficients, selecting_models
from heldout.study.receipts import warnings_in
from heldout.study.study import Study
from heldout.workflow.child import Failure, tell_parent
from heldout.workflow.job import why_stopped

_NAMES = Layout()
_REPORTING = ("report", "report_page", "show_examples", "rank_columns", "explain")


def move_stale_reports(plan: Plan, *, is_config_edited: bool) -> str:
    """Move them to where none passes for current, and return what to tell the user.

    A report is judged by its inputs, so notes in it are safe.
    """
    layout, study, sets = plan.layout, Study.of(plan), set()
    folder = layout.superseded / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}"
    for made in study.trail.receipts:
        job = made.recipe.wildcards
        if not (job.is_sealed and made.recipe.stage in _REPORTING):
            continue
        files = [layout.root / name for name in made.written if (layout.root / name).exists()]
        if files and (is_config_edited or study.why_stale(made.read)):
            sets.add(str(_NAMES.set(job.set).folder))
            for path in files:
                place = folder / path.relative_to(layout.folder)
                place.parent.mkdir(parents=True, exist_ok=True)
                path.rename(place)
    if not sets:
        return ""
    return wrapped(
        f"The reports in {listed(sorted(sets))} no longer describe the study, and were moved to "
        f"{folder.relative_to(layout.root)}."
    )


def as_error(message: str) -> str:
    """Return the terminal's line. A run that Python started also gets the message, to raise."""
    tell_parent(Failure(message))
    return f"Error: {message}"


def after_failure(logs: Iterable[Path], heading: str) -> str:
    """Return the message of each log, once each."""
    messages = map(why_stopped, logs)
    return "\n\n".join(as_error(heading + text) for text in dict.fromkeys(messages) if text)


def after_change(reason: str, plan: Plan, heading: str) -> str:
    consequence = "Its results are out of date"
    if not plan.reported <= {"validation"}:
        consequence += f". Its look stays in {_NAMES.ledger}, and the changed study will be another"
    return as_error(heading + changed_in_mid_run(reason, consequence))


def after_success(plan: Plan) -> str:
    study = Study.of(plan)
    return "\n\n".join([*_results(plan, study), *_leftovers(plan, study)])


def _results(plan: Plan, study: Study) -> Iterator[str]:
    layout, split = plan.layout, plan.config.split
    asked = [rows for rows in ("validation", *_sealed_sets(plan)) if rows in plan.reported]
    current = [rows for rows in asked if _are_current([rows], study)]
    if current != asked and all(layout.set(rows).text.exists() for rows in asked):
        yield "The results on disk are stale: a file or a setting has changed. Run again."
    if study.why_stale([_NAMES.audit]):
        return
    overview, is_scored = Overview.load(layout.audit), "validation" in current
    if not is_scored:
        yield overview.contents()
    yield overview.warnings()
    is_listed = bool(glms_of(plan.config)) and not study.why_stale([_NAMES.coefficients])
    results = [_NAMES.set(rows).text for rows in current]
    receipts, _ = study.trail.upstream_of([*results, *only_if(is_listed, [_NAMES.coefficients])])
    yield from (wrapped(warning, "Warning: ") for warning in warnings_in(receipts))
    # Beside a cross-validated score, the tuning score would pass for a second answer.
    shown = current[1:] if is_scored and "test" in current and split.is_several else current
    yield from (layout.set(rows).text.read_text(encoding="utf-8").rstrip() for rows in shown)
    pages = [f"Report: {layout.set(rows).page}" for rows in current if _has_page(rows, study)]
    pages += [
        f"Errors and near copies, not to be shared: {layout.set(rows).examples}"
        for rows in current
        if layout.set(rows).examples.exists() and not study.why_stale([_NAMES.set(rows).examples])
    ]
    if split.refit and not study.why_stale([_NAMES.split(REFIT).selection]):
        pages.append(f"Final model, for `heldout predict`: {layout.split(REFIT).folder}")
    if selecting_models(plan.config) and not study.why_stale([_NAMES.selected]):
        pages.append(f"Selected columns: {layout.selected}")
    if is_listed:
        pages.append(f"Coefficients: {layout.coefficients}")
    elif is_scored and glms_of(plan.config):
        pages.append(_how_to_get_coefficients(plan))
    yield "\n".join([*pages, f"All results: {layout.folder}"])
    if plan.reported <= {"validation"}:
        yield from _this_try(plan, study) if is_scored else ()
        yield from _state_of_the_seal(plan, study, is_scored)


def _this_try(plan: Plan, study: Study) -> Iterator[str]:
    tries = study.tries()
    for number in (its.number for its in tries if its.is_current and len(tries) > 1):
        corrects = ", and `final` corrects the score for them"
        yield wrapped(
            f"This is try {number} of {len(tries)}. `heldout tries` lists them"
            f"{only_if(plan.config.kept_for_tries, corrects)}."
        )


def _how_to_get_coefficients(plan: Plan) -> str:
    if not has_coefficients(plan.config, is_final=True):
        return "Coefficients: each split has its own. For one table, set `refit: true` under split."
    stale = only_if(plan.layout.coefficients.exists(), " The one on disk is stale.")
    target = "default target" if has_coefficients(plan.config, is_final=False) else "target `final`"
    return f"Coefficients: the {target} writes {_NAMES.coefficients}.{stale}"


def _state_of_the_seal(plan: Plan, study: Study, is_scored: bool) -> Iterator[str]:
    """Say where the test set stands, and nothing that depends on its labels."""
    layout = plan.layout
    sealed = (name for name, made in study.trail.writers.items() if made.recipe.wildcards.is_sealed)
    if any((layout.root / name).exists() for name in sealed):
        made = [
            rows for rows in _sealed_sets(plan) if rows == "test" or layout.set(rows).text.exists()
        ]
        if _are_current(made, study):
            yield f"The test results in {_NAMES.set('test').folder} are up to date."
        else:
            yield (
                "The test results on disk are stale: the study has changed since they were made. "
                "The target `final` replaces them, and counts a new look if the predictions' "
                "data or settings differ."
            )
    elif layout.ledger.exists():
        yield f"This run opened no test set. {_NAMES.ledger} lists the looks so far."
    elif plan.config.split.is_none:
        yield wrapped(
            "Nothing is trained, and no score is shown yet. When the models, the threshold and the "
            "subgroups are as you planned them, run the same command with the target `final`."
        )
    elif is_scored:
        is_several = plan.config.split.is_several
        state = "No test set is scored yet" if is_several else "The test set is sealed"
        yield f"{state}. When every choice is made, run the same command with the target `final`."


def _leftovers(plan: Plan, study: Study) -> Iterator[str]:
    """Name results, such as a removed model's, that would otherwise pass for current ones."""
    if not _are_current(["test" if plan.config.split.is_none else "validation"], study):
        return
    kept = {name for receipt in study.receipts_in_use() for name in receipt.written}
    used = {folder for name in kept for folder in Path(name).parents}
    unused = (
        Path(name)
        for name in study.trail.writers.keys() - kept
        if (plan.layout.root / name).exists()
    )
    if folders := sorted({_outermost(path, used) for path in unused}):
        more = f" and {len(folders) - 4} more" if len(folders) > 4 else ""
        yield f"Left from earlier settings, and no longer used: {', '.join(folders[:4])}{more}."


def _outermost(path: Path, used: set[Path]) -> str:
    return str(next(p for p in [*reversed(path.parents), path] if p not in used))


def _are_current(sets: list[str], study: Study) -> bool:
    return not study.why_stale([_NAMES.set(rows).text for rows in sets])


def _has_page(rows: str, study: Study) -> bool:
    """An external set's page is made apart from its tables."""
    return not rows.startswith(EXTERNAL) or not study.why_stale([_NAMES.set(rows).page])


def _sealed_sets(plan: Plan) -> list[str]:
    return ["test", *(EXTERNAL + name for name in plan.config.data.external)]

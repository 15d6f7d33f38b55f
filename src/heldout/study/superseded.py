"""Test reports that no longer describe the study are moved to where none passes for current."""

from datetime import UTC, datetime

from heldout.phrases import listed, wrapped
from heldout.storage.layout import Layout
from heldout.study.plan import Plan
from heldout.study.receipts import Trail

_REPORTING = ("report", "report_page", "rank_columns", "explain")


def move_stale_reports(plan: Plan, *, is_config_edited: bool) -> str:
    """Return what to tell the user. A report is judged by its inputs, so notes in it are safe."""
    layout, trail, sets = plan.layout, Trail(plan.layout), set()
    folder = layout.superseded / f"{datetime.now(UTC):%Y-%m-%dT%H%M%S.%f}"
    for made in trail.receipts:
        job = made.recipe.wildcards
        if not (job.is_sealed and made.recipe.stage in _REPORTING):
            continue
        files = [layout.root / name for name in made.written if (layout.root / name).exists()]
        if files and (is_config_edited or plan.why_stale(made.read, trail)):
            sets.add(str(Layout().set(job.set).folder))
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

"""The selected ensemble in detail: every metric, each class or target, and conformal coverage."""

from collections.abc import Sequence

from heldout.core.task import metric_name, threshold_of
from heldout.evaluation.results import Covered
from heldout.metrics.scores import Score
from heldout.phrases import listed, only_if
from heldout.report.design import count_texts, words
from heldout.report.evidence import Evidence
from heldout.report.sections.weights import costs_in_words
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import (
    MEANINGS,
    estimate,
    full_title,
    metric_title,
    number,
    threshold_text,
)

_CELLS = ("tp", "fn", "fp", "tn")


def all_metrics(evidence: Evidence) -> Table:
    overall, together = evidence.overall, False
    rows = []
    undefined: dict[str, str] = {}
    for name in overall.ensemble.metrics:
        score = overall.shown_score(name)
        together |= (is_together := score is not overall.ensemble)
        own = estimate(score, name)
        has_baseline = name in evidence.task.metric_names and not is_together
        baseline = estimate(overall.baseline, name, own.like).text if has_baseline else ""
        title, style = full_title(name), only_if(name == evidence.metric, "strong")
        named = Cell(title + only_if(is_together, "*"), MEANINGS.get(name, ""))
        rows.append(Row([named, Cell.of(own), baseline], style))
        undefined |= {title: score.undefined[name]} if name in score.undefined else {}
    notes = [words(evidence).values]
    if alone := [metric_name(name) for name, count in overall.sites_pooled.items() if count == 1]:
        notes.append(f"Only one site has a value for {listed(alone)}, so nothing is pooled there.")
    if together:
        notes.append(
            "* From all folds together, since one fold is too small to show calibration. "
            "summary.csv has the mean of the splits' own values, which can differ."
        )
    if "net_benefit" in overall.ensemble.metrics:
        notes.append(f"Net benefit is at {threshold_in_words(evidence)}.")
    if costs := evidence.task.added.costs:
        notes.append(f"Cost is per row, with {costs_in_words(costs)}.")
    if evidence.task.has_classes:
        notes.append(words(evidence).small_splits)
    if evidence.task.targets:
        notes.append("Each is the mean over the targets where it is defined.")
    elif evidence.terms.means_note:
        notes.append(evidence.terms.means_note)
    notes += [f"{name}: {why.removeprefix('reported as 0: ')}." for name, why in undefined.items()]
    header = ["Metric", evidence.subject_title, "Baseline"]
    return Table(
        "Every metric",
        header,
        rows,
        " ".join(filter(None, [*notes, baseline_note(evidence)])),
        style="stacked",
    )


def threshold_in_words(evidence: Evidence) -> str:
    rule, chosen = evidence.config.select.threshold, evidence.overall.threshold
    if isinstance(
        given := chosen if evidence.is_published and isinstance(rule, dict) else rule, float
    ):
        return f"a threshold of {threshold_text(given)}"
    if isinstance(chosen, float):
        return f"the threshold that was chosen on the tuning rows ({threshold_text(chosen)})"
    return f"the threshold that was chosen on the tuning rows{words(evidence).each_split}"


def baseline_note(evidence: Evidence) -> str:
    guess = only_if(evidence.task.has_classes, ", and so always guesses the commonest class")
    if evidence.task.added.costs:
        guess = ", and acts on everyone or on no one, whichever costs less there"
    rows = "these rows" if evidence.is_published else "the training rows"
    return f"The baseline predicts the {evidence.terms.baseline} of {rows}{guess}."


def per_class(evidence: Evidence) -> Table | None:
    if not evidence.task.has_an_output_per_class:
        return None
    rows = []
    for position, name in enumerate(evidence.task.classes, 1):
        score = (evidence.ensemble.classes or {})[name]
        counts = score.confusion or {}
        (samples,) = count_texts([counts["tp"] + counts["fn"]], evidence)
        label = evidence.class_names[position - 1]
        rows.append(Row([str(position), label, samples, *_cells(score, evidence.terms.per_part)]))
    header = ["No.", "Class", "Rows", *map(metric_title, evidence.terms.per_part)]
    return Table(
        "Each class against the rest", header, rows, _parts_note(evidence), (0, 1), "stacked"
    )


def per_target(evidence: Evidence) -> Table | None:
    if not evidence.task.targets:
        return None
    names = list(dict.fromkeys([evidence.metric, *evidence.terms.per_part]))[:4]
    rows = []
    for target in evidence.targets:
        score = evidence.score_of_target(target)
        rows.append(Row([evidence.label(target), f"{score.samples or 0:,}", *_cells(score, names)]))
    header = ["Target", "Labelled", *map(metric_title, names)]
    return Table("Each target", header, rows, words(evidence).values, style="stacked")


def confusion_per_target(evidence: Evidence) -> Table | None:
    if not evidence.task.targets or not evidence.task.has_threshold:
        return None
    rows = []
    for target, task in evidence.task.targets.items():
        counts = evidence.score_of_target(target).confusion or {}
        used = {threshold_of(metrics.threshold, target) for metrics in evidence.by_split}
        threshold = threshold_text(used.pop() or 0) if len(used) == 1 else "per split"
        cells = count_texts((counts.get(cell, 0) for cell in _CELLS), evidence)
        rows.append(Row([evidence.label(target), task.positive or "", threshold, *cells]))
    header = ["Target", "Positive", "Threshold", *map(str.upper, _CELLS)]
    return Table("Confusion counts", header, rows, words(evidence).counts, words=(0, 1))


def coverage(evidence: Evidence) -> Table | None:
    if not (found := evidence.overall.conformal):
        return None
    # Widths in the units of several targets have no mean.
    parts = only_if(not found.targets, [(Cell("All rows"), found.overall)])
    parts += [
        (Cell(evidence.level(evidence.outcome_column, name), "true class"), its)
        for name, its in found.classes.items()
    ]
    parts += [(Cell(name, "target"), its.overall) for name, its in found.targets.items()]
    for column, subgroups in ({} if found.targets else found.slices).items():
        parts += [
            (Cell(evidence.level(column, value), evidence.label(column)), its)
            for value, its in subgroups.items()
        ]
    rows = [_coverage_row(name, its, found.level) for name, its in parts]

    has_classes = evidence.task.has_classes
    size = "Mean classes in a set" if has_classes else "Mean width"
    note = (
        f"Each row gets a {_region(evidence)} that should hold its true value "
        f"{found.level * 100:g}% of the time, on average over rows like the tuning rows. That is "
        "not promised for each subgroup."
        + only_if(any(row.style for row in rows), " Marked lines clearly fall short.")
        + only_if(
            evidence.is_validation, " These rows sized them, so only the test rows can check that."
        )
    )
    header = ["", "Rows", "Coverage", size, "Sets of one class", "Empty sets"]
    return Table(f"Coverage of the conformal {_region(evidence)}s", header, rows, note)


def coverage_sentence(evidence: Evidence) -> str:
    if not (found := evidence.overall.conformal):
        return ""
    return (
        f"We computed {found.level * 100:g}% split-conformal prediction {_region(evidence)}s "
        "from the "
        "tuning predictions. The model was tuned on the same rows, so the guarantee is approximate."
    )


def _parts_note(evidence: Evidence) -> str:
    notes = words(evidence).values, words(evidence).counts
    return " ".join(filter(None, notes))


def _cells(score: Score, names: Sequence[str]) -> list[Cell]:
    return [Cell.of(estimate(score, name)) for name in names]


def _region(evidence: Evidence) -> str:
    return "set" if evidence.task.has_classes else "range"


def _coverage_row(name: Cell, covered: Covered, level: float) -> Row:
    interval = " to ".join(f"{end:.1%}" for end in covered.interval or ())
    shares = ["" if its is None else f"{its:.1%}" for its in (covered.single, covered.empty)]
    size = "unbounded" if covered.size is None else number(covered.size)
    cells: list[Cell | str] = [
        name,
        f"{covered.samples:,}",
        Cell(f"{covered.coverage:.1%}", interval),
        size,
        *shares,
    ]
    return Row(cells, only_if(covered.interval and covered.interval[1] < level, "warning"))

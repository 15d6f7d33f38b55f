"""The selected ensemble in detail: every metric, and each class or target."""

from collections.abc import Sequence

from heldout.metrics.score import Score
from heldout.report.estimates import estimate
from heldout.report.evidence import Evidence
from heldout.report.numbers import threshold_text
from heldout.report.summary import summed_confusion
from heldout.report.tables import Cell, Row, Table, counting_note, uncertainty_note
from heldout.report.wording import metric_title
from heldout.tasks.task import threshold_of

_CELLS = ("tp", "fp", "fn", "tn")


def all_metrics(evidence: Evidence) -> Table:
    baselines = [metrics.baseline for metrics in evidence.results]
    rows = []
    for name in evidence.ensembles[0].metrics:
        own = estimate(evidence.ensembles, name)
        has_baseline = name in evidence.task.metric_names
        baseline = estimate(baselines, name, own.like).text if has_baseline else ""
        style = "strong" if name == evidence.metric else ""
        rows.append(Row([metric_title(name), Cell.of(own), baseline], style))
    notes = [uncertainty_note(evidence)]
    if evidence.task.targets:
        notes.append("Each is the mean over the targets where it is defined.")
    elif evidence.terms.means_note:
        notes.append(evidence.terms.means_note)
    undefined = (item for score in evidence.ensembles for item in score.undefined.items())
    notes += [f"{metric_title(name)}: {why}." for name, why in dict.fromkeys(undefined)]
    return Table("Every metric", ["Metric", "Ensemble", "Baseline"], rows, " ".join(notes))


def per_class(evidence: Evidence) -> Table | None:
    if not evidence.task.has_an_output_per_class:
        return None
    rows = []
    for position, name in enumerate(evidence.task.classes, 1):
        scores = [(score.classes or {})[name] for score in evidence.ensembles]
        counts = summed_confusion(scores) or {}
        cells = _cells(scores, evidence.terms.per_part)
        rows.append(Row([str(position), name, f"{counts['tp'] + counts['fn']:,}", *cells]))
    header = ["No.", "Class", "Samples", *map(metric_title, evidence.terms.per_part)]
    return Table("Each class against the rest", header, rows, _parts_note(evidence), words=(0, 1))


def per_target(evidence: Evidence) -> Table | None:
    if not evidence.task.targets:
        return None
    names = list(dict.fromkeys([evidence.metric, *evidence.terms.per_part]))[:4]
    rows = []
    for target in evidence.targets:
        scores = evidence.scores_of_target(target)
        samples = sum(score.samples or 0 for score in scores)
        rows.append(Row([target, f"{samples:,}", *_cells(scores, names)]))
    header = ["Target", "Labelled", *map(metric_title, names)]
    return Table("Each target", header, rows, _parts_note(evidence))


def confusion_per_target(evidence: Evidence) -> Table | None:
    if not evidence.task.targets or not evidence.task.has_threshold:
        return None
    rows = []
    for target, task in evidence.task.targets.items():
        counts = summed_confusion(evidence.scores_of_target(target)) or {}
        used = {threshold_of(metrics.threshold, target) for metrics in evidence.results}
        threshold = threshold_text(used.pop() or 0) if len(used) == 1 else "per split"
        cells = [f"{counts.get(cell, 0):,}" for cell in _CELLS]
        rows.append(Row([target, task.positive or "", threshold, *cells]))
    header = ["Target", "Positive", "Threshold", *map(str.upper, _CELLS)]
    return Table("Confusion counts", header, rows, counting_note(evidence), words=(0, 1))


def _parts_note(evidence: Evidence) -> str:
    notes = uncertainty_note(evidence), counting_note(evidence), evidence.terms.zeros_note
    return " ".join(filter(None, notes))


def _cells(scores: Sequence[Score], names: Sequence[str]) -> list[Cell]:
    return [Cell.of(estimate(scores, name)) for name in names]

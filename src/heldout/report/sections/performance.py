"""The selected ensemble in detail: every metric, and each class or target."""

from collections.abc import Sequence

from heldout.metric_names import METRICS
from heldout.metrics.results import Score
from heldout.report.estimates import estimate
from heldout.report.evidence import Evidence
from heldout.report.summary import summed_confusion
from heldout.report.tables import Cell, Row, Table, uncertainty_note
from heldout.report.wording import metric_title, threshold_text

_PER_CLASS = ("precision", "recall", "f1", "roc_auc", "average_precision")
_PER_TARGET = {
    "binary": ("roc_auc", "average_precision", "precision", "recall"),
    "regression": ("rmse", "mae", "r2", "spearman"),
}
_ZEROS = "A precision, recall or F1 with a zero denominator is reported as 0."
_CELLS = ("tp", "fp", "fn", "tn")


def all_metrics(evidence: Evidence) -> Table:
    baselines = [metrics.baseline for metrics in evidence.results]
    rows = []
    for name in evidence.ensembles[0].metrics:
        own = estimate(evidence.ensembles, name)
        has_baseline = name in METRICS[evidence.task.kind]
        baseline = estimate(baselines, name, own.like).text if has_baseline else ""
        style = "strong" if name == evidence.metric else ""
        rows.append(Row([metric_title(name), Cell.of(own), baseline], style))
    notes = [uncertainty_note(evidence)]
    if evidence.task.targets:
        notes.append("Each is the mean over the targets where it is defined.")
    elif evidence.task.kind == "multiclass":
        notes.append("Precision, recall, F1, ROC AUC and average precision are macro means.")
    undefined = (item for score in evidence.ensembles for item in score.undefined.items())
    notes += [f"{metric_title(name)}: {why}." for name, why in dict.fromkeys(undefined)]
    return Table("Every metric", ["Metric", "Ensemble", "Baseline"], rows, " ".join(notes))


def per_class(evidence: Evidence) -> Table | None:
    if evidence.task.kind != "multiclass":
        return None
    rows = []
    for position, name in enumerate(evidence.task.classes, 1):
        scores = [(score.classes or {})[name] for score in evidence.ensembles]
        counts = summed_confusion(scores) or {}
        cells = _cells(scores, _PER_CLASS)
        rows.append(Row([str(position), name, f"{counts['tp'] + counts['fn']:,}", *cells]))
    header = ["No.", "Class", "Samples", *map(metric_title, _PER_CLASS)]
    note = f"{uncertainty_note(evidence)} {counting_note(evidence)} {_ZEROS}"
    return Table("Each class against the rest", header, rows, note, words=(0, 1))


def per_target(evidence: Evidence) -> Table | None:
    if not evidence.task.targets:
        return None
    names = list(dict.fromkeys([evidence.metric, *_PER_TARGET[evidence.task.kind]]))[:4]
    rows = []
    for target in evidence.targets:
        scores = scores_of_target(evidence, target)
        samples = sum(score.samples or 0 for score in scores)
        rows.append(Row([target, f"{samples:,}", *_cells(scores, names)]))
    note = f"{uncertainty_note(evidence)} {counting_note(evidence)}"
    note += f" {_ZEROS}" * (evidence.task.kind == "binary")
    return Table("Each target", ["Target", "Labelled", *map(metric_title, names)], rows, note)


def confusion_per_target(evidence: Evidence) -> Table | None:
    if not evidence.task.targets or evidence.task.kind != "binary":
        return None
    frozen = [m.threshold for m in evidence.results]
    rows = []
    for target, task in evidence.task.targets.items():
        counts = summed_confusion(scores_of_target(evidence, target)) or {}
        used = {its[target] if isinstance(its, dict) else its for its in frozen}
        threshold = threshold_text(used.pop() or 0) if len(used) == 1 else "per split"
        cells = [f"{counts.get(cell, 0):,}" for cell in _CELLS]
        rows.append(Row([target, task.positive or "", threshold, *cells]))
    header = ["Target", "Positive", "Threshold", *map(str.upper, _CELLS)]
    return Table("Confusion counts", header, rows, counting_note(evidence), words=(0, 1))


def scores_of_target(evidence: Evidence, target: str) -> list[Score]:
    return [(score.targets or {})[target] for score in evidence.ensembles]


def counting_note(evidence: Evidence) -> str:
    if not evidence.is_across_splits:
        return ""
    if evidence.config.split.has_folds and not evidence.is_validation:
        return "Counts are summed over the test sets, which share no sample."
    return "Counts are summed over the splits, so a sample may count more than once."


def _cells(scores: Sequence[Score], names: Sequence[str]) -> list[Cell]:
    return [Cell.of(estimate(scores, name)) for name in names]

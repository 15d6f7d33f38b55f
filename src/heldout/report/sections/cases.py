"""Where the ensemble does badly: subgroups, and single samples."""

from collections.abc import Iterator, Sequence

from heldout.evaluation.cases import LISTED
from heldout.evaluation.results import Case, Slice
from heldout.phrases import only_if
from heldout.report.estimates import estimate
from heldout.report.evidence import Evidence
from heldout.report.models import other_metrics
from heldout.report.numbers import number
from heldout.report.tables import Cell, Row, Table, uncertainty_note
from heldout.report.wording import metric_title

_PER_TARGET = 3


def slices(evidence: Evidence) -> Iterator[Table]:
    names, is_several = [evidence.metric, *other_metrics(evidence)[:2]], evidence.is_across_splits
    likes = {name: estimate(evidence.ensembles, name).like for name in names}
    note = uncertainty_note(evidence)
    if is_several:
        note = (
            "Values are the mean ± sd over the splits that have the slice, and samples are their "
            "sum. For a slice in just one split, a range is its 95% interval."
        )
    for column in evidence.results[0].slices:
        found: dict[str, list[Slice]] = {}
        for metrics in evidence.results:
            for value, score in metrics.slices[column].items():
                found.setdefault(value, []).append(score)
        rows = []
        for value, scores in found.items():
            counts = [
                f"{sum(score.samples for score in scores):,}",
                *only_if(is_several, [str(len(scores))]),
            ]
            cells = [Cell.of(estimate(scores, name, likes[name])) for name in names]
            rows.append(Row([value, *counts, *cells]))
        header = [column, "Samples", *only_if(is_several, ["Splits"]), *map(metric_title, names)]
        yield Table(f"By {column}", header, rows, f"{note} Nothing is adjusted for multiplicity.")


def worst_errors(evidence: Evidence) -> Table | None:
    note = f"The error is {evidence.terms.error}."
    cases = [metrics.worst_errors for metrics in evidence.results]
    return _cases(evidence, cases, "error", "The worst errors", note)


def disagreements(evidence: Evidence) -> Table | None:
    cases = [metrics.disagreements for metrics in evidence.results]
    note = "The standard deviation of all members' predictions."
    return _cases(evidence, cases, "sd", "Where the members disagree most", note)


def _cases(
    evidence: Evidence, by_split: Sequence[Sequence[Case]], key: str, title: str, note: str
) -> Table | None:
    task = evidence.task
    cases = [(split, case) for split, its in enumerate(by_split) for case in its]
    cases.sort(key=lambda item: -getattr(item[1], key))
    listed = cases[:LISTED]
    if task.targets:  # Their errors are in different units, so each has its own list.
        per_target = ([item for item in cases if item[1].target == name] for name in task.targets)
        listed = [item for its in per_target for item in its[:_PER_TARGET]]
    shown = [{**dict(case), "split": str(split)} for split, case in listed]

    columns = {"sample_id": "ID"}
    columns |= {"target": "Target"} if task.targets else {}
    columns |= {"split": "Split"} if evidence.is_across_splits else {}
    prediction = evidence.terms.prediction.format(positive=task.positive or "positive")
    columns |= {"label": "Label", "prediction": prediction, key: key.replace("error", "Error")}

    def text(value: str | float) -> str:
        like = 1.0 if task.has_classes else None
        return value if isinstance(value, str) else number(value, like)

    if not shown:
        return None
    rows = [Row([text(case[name]) for name in columns]) for case in shown]
    words = [at for at, name in enumerate(columns) if isinstance(shown[0][name], str)]
    return Table(title, list(columns.values()), rows, note, words)

"""Where the ensemble does badly: subgroups, and single samples."""

from collections.abc import Iterator, Sequence

from heldout.evaluation.results import Case
from heldout.phrases import only_if
from heldout.report.estimates import estimate
from heldout.report.evidence import Evidence
from heldout.report.models import other_metrics
from heldout.report.numbers import number
from heldout.report.tables import Cell, Row, Table, uncertainty_note
from heldout.report.wording import metric_title

_PER_TARGET = 3


def slices(evidence: Evidence) -> Iterator[Table]:
    names = [evidence.metric, *other_metrics(evidence)[:2]]
    likes = {name: estimate(evidence.ensemble, name).like for name in names}
    note = uncertainty_note(evidence)
    if evidence.is_across_splits:
        note = "A subgroup is scored on its rows from all folds together. "
        note += only_if(evidence.overall.uncertainty.resamples, "Ranges are 95% intervals.")
    for column, scores in evidence.overall.slices.items():
        rows = [
            Row([value, f"{its.samples:,}", *(Cell.of(estimate(its, n, likes[n])) for n in names)])
            for value, its in scores.items()
        ]
        header = [column, "Samples", *map(metric_title, names)]
        yield Table(f"By {column}", header, rows, f"{note} Nothing is adjusted for multiplicity.")


def worst_errors(evidence: Evidence) -> Table | None:
    note = f"The error is {evidence.terms.error}."
    return _cases(evidence, evidence.overall.worst_errors, "error", "The worst errors", note)


def disagreements(evidence: Evidence) -> Table | None:
    cases = evidence.overall.disagreements
    note = "The standard deviation of the predictions of the ensemble's members."
    return _cases(evidence, cases, "sd", "Where the members disagree most", note)


def _cases(
    evidence: Evidence, cases: Sequence[Case], key: str, title: str, note: str
) -> Table | None:
    task = evidence.task
    if task.targets:  # Their errors are in different units, so each has its own list.
        per_target = ([case for case in cases if case.target == name] for name in task.targets)
        cases = [case for its in per_target for case in its[:_PER_TARGET]]
    if evidence.pooled and evidence.pooled.times_scored != 1:
        note += " A prediction is the mean over the splits that scored the sample."
    shown = list(map(dict, cases))

    columns = {"sample_id": "ID"}
    columns |= {"target": "Target"} if task.targets else {}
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

"""The CSV files: the summary, the sites, importances, coefficients and the lists of single rows."""

import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from heldout.core.task import Task
from heldout.evaluation.results import Case, Metrics
from heldout.explain.explanation import Explanation, Importance
from heldout.models.glm.fitted import Coefficient, StoredGlm
from heldout.models.glm.inference import JointTest
from heldout.models.glm.nested import NamedTest
from heldout.phrases import only_if
from heldout.report.signatures import Signature
from heldout.report.summary import Summary
from heldout.report.wording import estimate
from heldout.storage.files import replacing

_ESTIMATES = ("estimate", "low", "high")
_RATIOS = ("ratio", "ratio_low", "ratio_high")
_LARGEST_LOG = 700


def write_csv(path: Path, summary: Summary) -> None:
    names = list(summary.rows[0].metrics)
    header = ["split", "held_out", "samples", "predictor", "model", "seed"]
    header += only_if(any(row.target for row in summary.rows), ["target"])
    header += [name + end for name in names for end in ("", "_low", "_high")]
    looks = {} if summary.looks is None else summary.model_dump(include={"looks", "independent"})

    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*header, *looks], lineterminator="\n")
        writer.writeheader()
        for row in summary.rows:
            cells = row.model_dump(include=set(header)) | row.metrics | looks
            if row.target:
                cells["target"] = defused(row.target)
            if isinstance(row.split, int):
                facts = summary.splits[row.split]
                cells |= {"held_out": defused(facts.held_out or ""), "samples": facts.samples}
            elif row.split == "mean":
                cells["samples"] = summary.samples
            for name, (low, high) in row.intervals.items():
                cells |= {f"{name}_low": low, f"{name}_high": high}
            writer.writerow(cells)


def write_sites(path: Path, metrics: Metrics) -> None:
    """List the values of the first column that has scores. Without one, there is only a header."""
    sites = next((its.scores for its in metrics.sites.values()), {})
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["site", "rows", "events", "metric", "value", "low", "high"])
        for name, site in sites.items():
            for metric in site.metrics:
                found = estimate(site, metric)
                numbers = found.value, *(found.interval or (None, None))
                writer.writerow([defused(name), site.samples, site.events, metric, *numbers])


def write_cases(path: Path, cases: Sequence[Case], measure: str, task: Task) -> None:
    header = [*only_if(task.targets, ["target"]), "sample_id", "label", "prediction", measure]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(header)
        for case in map(dict, cases):
            cells = (case[name] for name in header)
            writer.writerow(defused(its) if isinstance(its, str) else its for its in cells)


def write_importance(path: Path, explanation: Explanation) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(Importance.model_fields), lineterminator="\n")
        writer.writeheader()
        for row in explanation.importance:
            writer.writerow(row.model_dump() | {"column": defused(row.column)})


def write_coefficients(path: Path, models: Mapping[str, StoredGlm]) -> None:
    task = next(iter(models.values())).task
    header = ["model", "term", *_ESTIMATES, *_RATIOS, "reference"]
    header += only_if(task.targets, ["target"])
    header += only_if(task.has_an_output_per_class, ["class", "reference_class"])
    header += only_if(task.has_events, ["proportional_p"])
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*header, "note"], extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        for name, model in models.items():
            writer.writerows({"model": name, **_cells(row)} for row in model.coefficients)


def write_term_tests(path: Path, tests: Iterable[NamedTest]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["model", "against", "outcome", "terms", *JointTest.model_fields])
        for its in tests:
            texts = its.model, its.against, its.outcome, "; ".join(its.terms)
            writer.writerow([*map(defused, texts), *its.test.model_dump().values()])


def write_selected(path: Path, signatures: Mapping[str, Signature]) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["model", "column", "kept", "fits", "share", "in_refit"])
        for model, its in signatures.items():
            for column, kept in its.kept.items():
                final = None if its.in_refit is None else column in its.in_refit
                writer.writerow([model, defused(column), kept, its.fits, kept / its.fits, final])


def _cells(row: Coefficient) -> dict[str, object]:
    texts = {
        "term": row.term,
        "reference": row.reference,
        "target": row.outcome,
        "class": row.outcome,
        "reference_class": row.reference_class,
        "note": row.note,
    }
    numbers, ratios = (row.estimate, row.low, row.high), ratios_of(row)
    return {
        **{name: defused(text) for name, text in texts.items()},
        "proportional_p": row.proportional_p,
        **dict(zip(_ESTIMATES + _RATIOS, [*numbers, *ratios], strict=True)),
    }


def ratios_of(row: Coefficient) -> list[float | None]:
    """Return the ratio and the ends of its interval."""
    return [
        math.exp(number) if row.has_ratio and number is not None and number < _LARGEST_LOG else None
        for number in (row.estimate, row.low, row.high)
    ]


def defused(cell: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula."""
    is_risky = cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if is_risky and not re.fullmatch(r"[-+][\d.]*", cell) else cell

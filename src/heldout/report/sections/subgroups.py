"""The score in each subgroup, and the gaps between them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from scipy.special import stdtrit

from heldout.core.task import metric_name
from heldout.evaluation.results import Subgroup
from heldout.metrics.bootstrap import LEVEL
from heldout.phrases import only_if
from heldout.report.design import words
from heldout.report.evidence import Evidence
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import Estimate, estimate, gap, metric_title, with_article

_FEW_ROWS, _FEW_OF_A_CLASS = 30, 10
_FALSE_GAPS = 0.04
"""The chance of any among several. Widening a skewed interval is inexact, so it is under 5%."""


def subgroups(evidence: Evidence) -> Iterator[Table]:
    names = _metrics(evidence)
    note = words(evidence).subgroups
    note += only_if(
        evidence.overall.effective_samples, " Scores are weighted, and the counts are not."
    )
    few = f" † Too small to judge: it has under {_FEW_ROWS} rows or groups"
    few += only_if(evidence.task.has_threshold, f", or under {_FEW_OF_A_CLASS} of a class")
    few += only_if(evidence.task.has_events, f", or under {_FEW_OF_A_CLASS} events") + "."
    for column, scores in evidence.overall.slices.items():
        rows = [
            Row(
                [
                    evidence.level(column, value) + only_if(_is_small(its), " †"),
                    _size(its, evidence),
                    *(Cell.of(_estimate(its, name, evidence)) for name in names),
                ],
                only_if(_is_small(its), "faint"),
            )
            for value, its in scores.items()
        ]
        header = [evidence.label(column), "Rows", *map(metric_title, names)]
        remarks = note + only_if(any(map(_is_small, scores.values())), few)
        yield Table(f"By {evidence.label(column)}", header, rows, remarks, style="stacked")


def gaps(evidence: Evidence) -> Table | None:
    names, rows = _metrics(evidence), []
    for column, scores in evidence.overall.slices.items():
        largest = _largest(scores)
        if len(scores) > 1:
            reference = f"reference {evidence.level(column, largest)}"
            rows.append(
                Row([Cell(evidence.label(column), reference), *[""] * len(names)], "strong")
            )
        for value in (value for value in scores if value != largest):
            is_small = _is_small(scores[value]) or _is_small(scores[largest])
            cells = [Cell.of(_gap(scores, value, name, evidence)) for name in names]
            name = evidence.level(column, value) + only_if(is_small, " †")
            rows.append(Row([name, *cells], "level" + only_if(is_small, " faint")))
    note = (
        "Each subgroup minus the largest one of its column. Ranges are 95% intervals by Newcombe's "
        "method. They are not adjusted for the number of comparisons, so about one in twenty "
        "excludes 0 by chance. The summary at the top allows for that."
    )
    header = ["Subgroup", *map(metric_title, names)]
    return Table("Gaps between subgroups", header, rows, note, style="stacked") if rows else None


def weak_subgroups(evidence: Evidence) -> list[str]:
    """Name the widest gap in the headline metric, and in sensitivity, that is clear among all."""
    slices = evidence.overall.slices
    if not slices or not evidence.overall.uncertainty.resamples:
        return []
    large = {
        column: {value: its for value, its in scores.items() if not _is_small(its)}
        for column, scores in slices.items()
    }
    metrics = dict.fromkeys([evidence.metric, *only_if(evidence.task.has_threshold, ["recall"])])
    compared = [
        (metric, column, value, found)
        for metric in metrics
        for column, scores in large.items()
        for value in scores
        if value != _largest(scores) and (found := _gap(scores, value, metric, evidence)).interval
    ]
    if not compared:
        return ["The subgroups are too small to compare."]
    clear = defaultdict(list)
    for metric, column, value, found in compared:
        scores, pair = large[column], [value, _largest(large[column])]
        if _adjusted(found, len(compared), min(scores[its].units for its in pair)).excludes_zero:
            worse, better = (
                pair[::-1] if evidence.task.metric(metric).is_gain(found.value or 0) else pair
            )
            texts = [_estimate(scores[its], metric, evidence).text for its in (worse, better)]
            sentence = (
                f"{with_article(metric_name(metric))} is {texts[0]} where "
                f"{evidence.label(column)} is "
                f"{evidence.level(column, worse)}, against {texts[1]} where it is "
                f"{evidence.level(column, better)}."
            )
            clear[metric].append((abs(found.value or 0), sentence))
    allowing = only_if(len(compared) > 1, f", allowing for {len(compared)} comparisons")
    return [max(its)[1] for its in clear.values()] or [
        f"No gap between subgroups is clear{allowing}, though their intervals leave room for one."
    ]


def _adjusted(found: Estimate, comparisons: int, units: int) -> Estimate:
    """Widen a 95% interval to Bonferroni's level, by the ratio of Student's quantiles."""
    tail, value = (1 - LEVEL) / 2, found.value or 0
    adjusted = tail if comparisons == 1 else _FALSE_GAPS / 2 / comparisons
    widening = stdtrit(units - 1, adjusted) / stdtrit(units - 1, tail)
    low, high = (value + widening * (end - value) for end in found.interval or ())
    return replace(found, interval=(low, high))


def _metrics(evidence: Evidence) -> list[str]:
    return list(dict.fromkeys([evidence.metric, *evidence.terms.per_subgroup]))


def _estimate(score: Subgroup, metric: str, evidence: Evidence) -> Estimate:
    return estimate(score, metric, estimate(evidence.ensemble, metric).like)


def _largest(scores: Mapping[str, Subgroup]) -> str:
    return max(scores, key=lambda value: scores[value].samples, default="")


def _gap(scores: Mapping[str, Subgroup], value: str, metric: str, evidence: Evidence) -> Estimate:
    return gap(*(_estimate(scores[its], metric, evidence) for its in (value, _largest(scores))))


def _positives(score: Subgroup) -> int | None:
    """Counts are summed over any repeats, and their shares are not."""
    counts = score.confusion or {}
    if not (found := [counts[key] for key in ("tp", "fn", "events") if key in counts]):
        return None
    return round(score.samples * int(sum(found)) / int(sum(counts.values())))


def _is_small(score: Subgroup) -> bool:
    positives = _positives(score)
    others = score.samples - (positives or 0) if "tn" in (score.confusion or {}) else score.samples
    rarer = score.samples if positives is None else min(positives, others)
    return score.units < _FEW_ROWS or rarer < _FEW_OF_A_CLASS


def _size(score: Subgroup, evidence: Evidence) -> Cell:
    positives = _positives(score)
    aside = "" if positives is None else f"{positives:,} {evidence.outcome_name}"
    return Cell(f"{score.samples:,}", aside)

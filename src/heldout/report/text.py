"""summary.txt: the answer and the small table that a run ends with."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from heldout.core.task import mode_of
from heldout.evaluation.results import Comparison
from heldout.phrases import counted, only_if, quoted, table, wrapped
from heldout.report.evidence import Evidence
from heldout.report.sections.answer import answer
from heldout.report.sections.trust import FIRST_USE, weak_ensemble
from heldout.report.summary import PredictorKind, Summary
from heldout.report.wording import apart_from_zero, difference_texts, number, span_of
from heldout.storage.files import replacing

_BESIDE_THE_HEADLINE = ("accuracy", "log_loss", "mae", "r2", "ipa")
_LISTED = 12


def write_text(path: Path, evidence: Evidence) -> None:
    summary, external = evidence.summary, evidence.external
    title = f"External set {external}" if external else str(summary.partition).capitalize()
    name = evidence.subject.removeprefix("the ")
    parts = [
        wrapped(" ".join(answer(evidence))),
        "",
        as_text(summary, title, _splits(evidence), name),
    ]
    parts += [wrapped(warning, "  - ") for warning in weak_ensemble(evidence)]
    with replacing(path) as scratch:
        scratch.write_text("\n".join(parts) + "\n", encoding="utf-8")


def as_text(summary: Summary, title: str, splits: str = "", name: str = "ensemble") -> str:
    """`name` is that of the ensemble, which may be just one of the models."""
    first, is_single = summary.splits[0], len(summary.splits) == 1
    facts = [counted(summary.samples or first.samples, "row")]
    if not is_single:
        facts.append(f"mean over {len(summary.splits)} splits")
    elif isinstance(first.threshold, float):
        facts.append(f"threshold {first.threshold:.4g}")
    if counts := _targets_averaged(summary):
        facts.append(f"mean over {span_of(counts, 'target')}")
    better = "higher" if mode_of(summary.metric) == "max" else "lower"
    lines = [
        f"{title}: {', '.join(facts)}; {better} {summary.metric} is better",
        _scores(summary, name),
    ]
    is_first = summary.independent and summary.results in (None, 1)
    lines += only_if(splits, ["", splits])
    remarks = [
        *_differences(summary, name),
        *only_if(is_first, [FIRST_USE]),
        *summary.notes[:_LISTED],
    ]
    return "\n".join([*lines, *(wrapped(remark, "  - ") for remark in remarks)])


def _targets_averaged(summary: Summary) -> list[int]:
    """Count, per split, the targets whose headline metric is defined."""
    rows = (row for row in summary.rows if row.target and isinstance(row.split, int))
    defined = Counter(row.split for row in rows if row.metrics[summary.metric] is not None)
    return list(defined.values())


def _scores(summary: Summary, name: str) -> str:
    metric, is_single = summary.metric, len(summary.splits) == 1
    split = 0 if is_single else "mean"
    ensemble = summary.row(split, "ensemble").metrics
    others = [its for its in _BESIDE_THE_HEADLINE if its in ensemble and its != metric]
    like = ensemble[metric]

    models = [row.model for row in summary.rows if (row.split, row.predictor) == (0, "model")]
    predictors: list[tuple[PredictorKind, str | None]] = [
        ("ensemble", None),
        ("equal_weight", None),
    ]
    if summary.row(split, "equal_weight").metrics == ensemble or name != "ensemble":
        predictors.pop()
    if name in models and name != "ensemble":
        predictors.pop()
    predictors += [*(("model", model) for model in models), ("baseline", None)]
    rows = [["", metric, "95% interval", "seeds: mean ± sd", *others]]
    for predictor, model in predictors:
        row = summary.row(split, predictor, model)
        rows.append(
            [
                f"model {model}"
                if model
                else predictor.replace("_", " ").replace("ensemble", name),
                number(row.metrics[metric], like),
                " to ".join(number(end, like) for end in row.intervals.get(metric, ())),
                _over_seeds(summary, split, model, like) if model else "",
                *(number(row.metrics[its], ensemble[its]) for its in others),
            ]
        )
    has_seeds = any(row[3] for row in rows[1:])
    return table([row if has_seeds else row[:3] + row[4:] for row in rows])


def _over_seeds(summary: Summary, split: int | str, model: str, like: float | None) -> str:
    mean, sd = (summary.row(split, of, model).metrics[summary.metric] for of in ("mean", "sd"))
    return "" if sd is None else f"{number(mean, like)} ± {apart_from_zero(sd, like)}"


def _splits(evidence: Evidence) -> str:
    """List sites or periods. Random folds differ only by chance."""
    summary = evidence.summary
    if not evidence.is_across_splits or evidence.config.split.variation == "shuffled":
        return ""
    metric, like = summary.metric, summary.row("mean", "ensemble").metrics[summary.metric]
    rows = [["", metric, "95% interval", "rows"]]
    for split, facts in enumerate(summary.splits[:_LISTED]):
        row = summary.row(split, "ensemble")
        name = f"split-{split}" + (f" {quoted(facts.held_out)}" if facts.held_out else "")
        interval = " to ".join(number(end, like) for end in row.intervals.get(metric, ()))
        rows.append([name, number(row.metrics[metric], like), interval, f"{facts.samples:,}"])
    more = len(summary.splits) - _LISTED
    return table(rows) + (f"\n  and {more} more in summary.csv" if more > 0 else "")


def _differences(summary: Summary, name: str) -> Iterator[str]:
    def is_worth_saying(comparison: Comparison) -> bool:
        is_known = comparison.difference is not None
        return comparison.b != "baseline" and is_known and not comparison.is_with_itself

    like = summary.row(0, "ensemble").metrics[summary.metric]
    for comparison in list(filter(is_worth_saying, summary.distinct_comparisons))[-_LISTED:]:
        a, b = (
            name if its == "ensemble" else its.removeprefix("models.")
            for its in (comparison.a, comparison.b)
        )
        difference, *details = difference_texts(comparison.difference, comparison.interval, like)
        if (p_value := comparison.p_value) is not None:
            details.append("adjusted p " + ("< 0.001" if p_value < 0.001 else f"= {p_value:.2g}"))
        aside = ", ".join(filter(None, details))
        yield f"{a} − {b}: {difference}" + only_if(aside, f" ({aside})")

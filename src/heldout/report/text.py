"""summary.txt: the answer and the small table that a run ends with."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from heldout.evaluation.comparisons import distinct
from heldout.evaluation.results import Comparison, Metrics
from heldout.metrics.scores import Score
from heldout.phrases import counted, only_if, quoted, table, wrapped
from heldout.report.evidence import Evidence
from heldout.report.sections.answer import answer
from heldout.report.sections.models import over_seeds
from heldout.report.sections.sites import site_metrics, site_table
from heldout.report.sections.trust import FIRST_USE, weak_ensemble
from heldout.report.summary import notes_of
from heldout.report.wording import about_tries, difference_texts, estimate, number, span_of
from heldout.storage.files import replacing

_BESIDE_THE_HEADLINE = ("accuracy", "log_loss", "mae", "r2", "ipa")
_OF_A_PUBLISHED_MODEL = ("observed_expected", "calibration_slope", "brier_score", "mae", "r2")
_LISTED = 12


def write_text(path: Path, evidence: Evidence) -> None:
    overall = evidence.overall.model_copy(update={"notes": notes_of(evidence)})
    external, name = evidence.external, evidence.subject.removeprefix("the ")
    title = f"External set {external}" if external else str(overall.partition).capitalize()
    tables = [_periods(evidence), *_sites(evidence)]
    main, *details = answer(evidence)
    parts = [
        wrapped(" ".join(filter(None, [main, evidence.said(about_tries(overall)), *details]))),
        "",
        as_text(
            overall,
            evidence.by_split,
            title,
            "\n\n".join(filter(None, tables)),
            name,
            evidence.said,
        ),
        *(wrapped(warning, "  - ") for warning in weak_ensemble(evidence)),
    ]
    with replacing(path) as scratch:
        scratch.write_text("\n".join(parts) + "\n", encoding="utf-8")


def as_text(
    overall: Metrics,
    by_split: Sequence[Metrics],
    title: str,
    splits: str = "",
    name: str = "ensemble",
    say: Callable[[str], str] = str,
) -> str:
    """`name` is that of the ensemble, which may be just one of the models."""
    metric, facts = overall.metric, [say(counted(overall.samples, "row"))]
    if pooled := overall.sites_pooled.get(metric):
        facts.append(f"pooled over {pooled:,} of {counted(overall.splits, 'site')}")
    elif overall.splits > 1:
        facts.append(f"mean over {overall.splits} splits")
    elif isinstance(overall.threshold, float):
        facts.append(f"threshold {overall.threshold:.4g}")
    averaged = ((its.ensemble.targets_averaged or {}).get(metric, 0) for its in by_split)
    if counts := list(filter(None, averaged)):
        facts.append(f"mean over {span_of(counts, 'target')}")
    better = "lower" if overall.headline.lower_is_better else "higher"
    lines = [
        f"{title}: {', '.join(facts)}; {better} {metric} is better",
        _scores(overall, by_split, name),
        *only_if(splits, ["", splits]),
    ]
    remarks = [
        *_differences(overall, name),
        *only_if(overall.is_first_evaluation, [FIRST_USE]),
        *overall.notes[:_LISTED],
    ]
    return "\n".join([*lines, *(wrapped(say(remark), "  - ") for remark in remarks)])


def _scores(overall: Metrics, by_split: Sequence[Metrics], name: str) -> str:
    metric, ensemble = overall.metric, overall.ensemble.metrics
    beside = _OF_A_PUBLISHED_MODEL if overall.is_published else _BESIDE_THE_HEADLINE
    others = [its for its in beside if its in ensemble and its != metric]
    like = ensemble[metric]

    def row(title: str, score: Score, seeds: str = "") -> list[str]:
        rest = (
            number(estimate(score, its).value, ensemble[its]) if its in score.metrics else ""
            for its in others
        )
        return [title, *_with_interval(score, metric, like), seeds, *rest]

    rows = [["", metric, "95% interval", "seeds: mean ± sd", *others]]
    if name == "ensemble" or name not in overall.models:
        rows.append(row(name, overall.ensemble))
    if name == "ensemble" and overall.equal_weight.metrics != ensemble:
        rows.append(row("equal weight", overall.equal_weight))
    for model, its in overall.models.items():
        rows.append(row(f"model {model}", its.ensemble, over_seeds(overall, by_split, model, like)))
    if overall.ensemble_uncorrected:
        rows.append(row("uncorrected", overall.ensemble_uncorrected))
    rows.append(row("baseline", overall.baseline))
    has_seeds = any(cells[3] for cells in rows[1:])
    return table([cells if has_seeds else cells[:3] + cells[4:] for cells in rows])


def _periods(evidence: Evidence) -> str:
    """Random folds differ only by chance."""
    overall, metric = evidence.overall, evidence.metric
    if overall.splits == 1 or evidence.config.split.variation != "periods":
        return ""
    like, rows = overall.ensemble.metrics[metric], [["", metric, "95% interval", "rows"]]
    for split, its in enumerate(evidence.by_split[:_LISTED]):
        name = f"split-{split}"
        rows.append([name, *_with_interval(its.ensemble, metric, like), f"{its.samples:,}"])
    more = overall.splits - _LISTED
    return table(rows) + only_if(more > 0, f"\n  and {more} more in summary.csv")


def _sites(evidence: Evidence) -> Iterator[str]:
    for at, (column, sites) in enumerate(evidence.overall.sites.items()):
        found, count = site_table(column, evidence), len(sites.scores)
        header = [quoted(column), "rows", "events"]
        header += [its for name in site_metrics(evidence) for its in (name, "95% interval")]
        rows = [header]
        for row in [*found.rows[: min(count, _LISTED)], *found.rows[count:]]:
            texts = ([c] if isinstance(c, str) else [c.text, c.aside] for c in row.cells)
            rows.append([" ".join(text.split()) for its in texts for text in its])
        filled = [cells for cells in zip(*rows, strict=True) if any(cells[1:])]
        more = f"\n  and {count - _LISTED:,} more in {'metrics.json' if at else 'sites.csv'}"
        yield table([list(row) for row in zip(*filled, strict=True)]) + only_if(
            count > _LISTED, more
        )


def _with_interval(score: Score, metric: str, like: float | None) -> tuple[str, str]:
    found = estimate(score, metric)
    interval = " to ".join(number(end, like) for end in found.interval or ())
    return number(found.value, like), interval


def _differences(overall: Metrics, name: str) -> Iterator[str]:
    def is_worth_saying(comparison: Comparison) -> bool:
        is_known = comparison.difference is not None
        return comparison.b != "baseline" and is_known and not comparison.is_with_itself

    like = overall.ensemble.metrics[overall.metric]
    for comparison in list(filter(is_worth_saying, distinct(overall.comparisons)))[-_LISTED:]:
        a, b = (
            name if its == "ensemble" else its.removeprefix("models.")
            for its in (comparison.a, comparison.b)
        )
        difference, *details = difference_texts(comparison.difference, comparison.interval, like)
        if (p_value := comparison.p_value) is not None:
            details.append("adjusted p " + ("< 0.001" if p_value < 0.001 else f"= {p_value:.2g}"))
        aside = ", ".join(filter(None, details))
        yield f"{a} − {b}: {difference}" + only_if(aside, f" ({aside})")

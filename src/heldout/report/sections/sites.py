"""The score at each site, or within each batch, and the sites' pooled score."""

from collections.abc import Iterator
from dataclasses import replace

from heldout.core.task import metric_name
from heldout.evaluation.results import Site, Sites
from heldout.metrics.meta_analysis import FEWEST_SITES
from heldout.phrases import counted, listed, only_if
from heldout.report.design import META_ANALYSIS
from heldout.report.evidence import Evidence
from heldout.report.tables import Cell, Row, Table
from heldout.report.wording import Estimate, estimate, metric_title, number, with_article

POOLED, NEW_SITE = "Pooled", "Prediction interval"
RATIO = "observed_expected"


def site_metrics(evidence: Evidence) -> list[str]:
    return [evidence.metric, *only_if(RATIO in evidence.ensemble.metrics, [RATIO])]


def site_estimates(column: str, metric: str, evidence: Evidence) -> list[tuple[str, Estimate]]:
    """Return each site's, then the pooled one, and then the range for a new site, if any."""
    sites, like = evidence.overall.sites[column], estimate(evidence.ensemble, metric).like
    found = [
        (evidence.level(column, name), estimate(its, metric, like))
        for name, its in sites.scores.items()
    ]
    pooled = estimate(sites.pooled, metric, like)
    found += only_if(len(found) > 1, [(POOLED, pooled)])
    if any(name in sites.new_site for name in site_metrics(evidence)):
        found.append((NEW_SITE, replace(pooled, interval=sites.new_site.get(metric))))
    return found


def site_table(column: str, evidence: Evidence) -> Table:
    sites = evidence.overall.sites[column]
    names, scores = site_metrics(evidence), list(sites.scores.values())
    rows = []
    by_metric = (site_estimates(column, name, evidence) for name in names)
    for at, found in enumerate(zip(*by_metric, strict=True)):
        name, cells = found[0][0], [Cell.of(its) for _, its in found]
        if at < len(scores):
            rows.append(Row([name, *_counts([scores[at]]), *cells]))
        elif at == len(scores):
            rows.append(Row([name, *_counts(scores), *cells], "strong"))
        else:
            rows.append(Row([name, "", "", *(Cell("", cell.aside) for cell in cells)]))
    notes = [
        only_if(evidence.overall.uncertainty.resamples, "Ranges are 95% intervals."),
        only_if(len(scores) > 1, "The pooled score is a random-effects meta-analysis."),
        only_if(
            len(rows) > len(scores) + 1,
            "The prediction interval is for the true score at a new value of "
            f"{evidence.quoted(column)}.",
        ),
    ]
    for name in names:
        if reasons := [its.undefined[name] for its in scores if name in its.undefined]:
            notes.append(
                f"The pooled {metric_name(name)} leaves out {len(reasons):,} of them, where "
                f"{reasons[0].removeprefix('reported as 0: ')}."
            )
    header = [evidence.label(column), "Rows", "Events", *map(metric_title, names)]
    return Table(
        f"The score by {evidence.label(column)}",
        header,
        rows,
        " ".join(filter(None, notes)),
        style="stacked",
    )


def _counts(sites: list[Site]) -> list[str]:
    events = sum(site.events or 0 for site in sites)
    rows = sum(site.samples for site in sites)
    return [f"{rows:,}", only_if(sites[0].events is not None, f"{events:,}")]


def site_sentences(evidence: Evidence) -> Iterator[str]:
    """Go on from the overall score, with what the sites add to it."""
    metric, like = evidence.metric, estimate(evidence.ensemble, evidence.metric).like
    name = with_article(metric_name(metric), "the")
    for column, sites in evidence.overall.sites.items():
        is_headline = bool(evidence.overall.sites_pooled) and column == evidence.config.split.column
        count = sites.sites_pooled.get(metric, 0)
        if (sites.is_batch and not is_headline) or count < 2:
            continue
        values = counted(len(sites.scores), "value")
        values = only_if(count < len(sites.scores), f"{count:,} of the ") + values
        lowest, highest = _range(sites, metric, like)
        if is_headline:
            yield (
                f"The score pools {values} of {evidence.quoted(column)}, which score {lowest} to "
                f"{highest}."
            )
        else:
            yield (
                f"Within {values} of {evidence.quoted(column)}, {name} runs from {lowest} to "
                f"{highest}, and pools to {estimate(sites.pooled, metric, like).in_full}."
            )
        if ends := sites.new_site.get(metric):
            interval = Estimate(None, ends, like).uncertainty
            yield (
                f"For a new value of {evidence.quoted(column)}, the 95% prediction interval is "
                f"{interval}."
            )


def batch_sentences(evidence: Evidence) -> Iterator[str]:
    metric, overall = evidence.metric, estimate(evidence.ensemble, evidence.metric)
    for column, sites in evidence.overall.sites.items():
        if not sites.is_batch:
            continue
        start = f"The outcome follows {evidence.quoted(column)}"
        name = with_article(metric_name(metric), "the")
        within = estimate(sites.pooled, metric, overall.like)
        count, total = sites.sites_pooled.get(metric, 0), len(sites.scores)
        if within.value is None:
            yield f"{start}, and {name} is undefined within every one of its values."
            continue
        aside = only_if(within.interval, f" (95% interval {within.uncertainty})")
        if 1 < count < FEWEST_SITES:  # Their pooled interval would hold almost any score.
            aside = " ({} in one and {} in the other)".format(*_range(sites, metric, overall.like))
        which = only_if(count < total, f", in the {count:,} of {total:,} where it is defined")
        yield f"{start}, and within its values {name} is {within.text}{aside}{which}."


def calibration_by_site(evidence: Evidence) -> Iterator[str]:
    """Risks that are too high at one site and too low at another cancel out in the pooled ratio."""
    for column, sites in evidence.overall.sites.items():
        ratios = {name: estimate(its, RATIO) for name, its in sites.scores.items()}
        clear = {
            name: its.value
            for name, its in ratios.items()
            if its.value and its.interval and not its.interval[0] <= 1 <= its.interval[1]
        }
        if clear and len(ratios) > 1:
            ends = dict.fromkeys(end(clear, key=clear.__getitem__) for end in (min, max))
            found = (
                f"{ratios[name].in_full} where {evidence.label(column)} is "
                f"{evidence.level(column, name)}"
                for name in ends
            )
            yield f"The {metric_name(RATIO)} is {', and '.join(found)}."


def site_methods(evidence: Evidence) -> Iterator[str]:
    if sites := evidence.overall.sites:
        yield (
            "Performance was also estimated within each value of "
            f"{listed(map(evidence.quoted, sites))}."
        )
        if any(len(its.scores) > 1 for its in sites.values()) and not evidence.overall.sites_pooled:
            yield f"These scores were pooled by {META_ANALYSIS}"


def _range(sites: Sites, metric: str, like: float | None) -> tuple[str, str]:
    found = (estimate(its, metric).value for its in sites.scores.values())
    values = [value for value in found if value is not None]
    return number(min(values), like), number(max(values), like)

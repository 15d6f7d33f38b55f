"""The tables of docs/evidence.md, from the result files."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

import pandas as pd

from examples.study.digits import number
from examples.study.results import METRICS, Json, best_score, main_score, read_json, seed_scores
from examples.study.studies import COMPARISON, STUDIES, Study

Row = Sequence[str]


def write_tables(page: Path) -> None:
    """Fill each `<!-- name -->` to `<!-- end -->` of the page, and leave its prose alone."""
    blocks = {
        "averaging": markdown(averaging()),
        "selected": markdown(selected()),
        "careless": markdown(careless()),
        "models": markdown(models()),
    }

    text = page.read_text("utf-8")
    for name, block in blocks.items():
        # The body holds no marker, so a lost end can't swallow the prose that follows.
        found = re.search(f"<!-- {name} -->((?:(?!<!--).)*)<!-- end -->", text, re.S)
        if found is None:
            sys.exit(f"{page} needs the marks <!-- {name} --> and <!-- end --> around a table.")
        text = f"{text[: found.start(1)]}\n{block}\n{text[found.end(1) :]}"
    page.write_text(text, "utf-8")


def markdown(rows: Iterable[Row]) -> str:
    header, *body = rows
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def averaging() -> Iterator[Row]:
    yield (
        *("Data", "Members' mean", "Equal weights"),
        *("Equal less members", "Equal less best model", "Selected less equal"),
    )
    for study in STUDIES:
        scores = study.scores()
        yield (
            title(study, scores["metric"]),
            number(fmean(fmean(seed_scores(scores, model)) for model in scores["models"])),
            number(main_score(scores, scores["equal_weight"])),
            difference(scores, scores["gains"], "equal_weight", "members"),
            difference(scores, scores["gains"], "equal_weight", f"models.{scores['best_model']}"),
            difference(scores, scores["gains"], "ensemble", "equal_weight"),
        )


def selected() -> Iterator[Row]:
    yield "Data", "Test rows", "Looks", "Selected ensemble"
    for study in STUDIES:
        scores = study.scores()
        for metric in (scores["metric"], *study.other_metrics):
            counts = f"{scores['samples']:,}", str(scores["looks"])
            yield title(study, metric), *counts, with_interval(scores["ensemble"], metric)


def careless() -> Iterator[Row]:
    yield "Data", "Selected ensemble", "Random split", "Seeds' mean", "Best seed", "Best member"
    for study in STUDIES:
        scores = study.scores()
        seeds = seed_scores(scores, scores["best_model"])
        everyone = [value for model in scores["models"] for value in seed_scores(scores, model)]
        yield (
            title(study, scores["metric"]),
            number(main_score(scores)),
            with_interval(study.careless_scores()["ensemble"], scores["metric"])
            if study.parted_by
            else "",
            number(fmean(seeds)),
            number(best_score(seeds, scores["metric"])),
            number(best_score(everyone, scores["metric"])),
        )


def models() -> Iterator[Row]:
    compared = pd.read_csv(COMPARISON / "scores.csv").query("predictor != 'ensemble'")
    yield "Data", *(f"`{name}`" for name in compared["model"].dropna().unique()), "Baseline"
    for study in STUDIES:
        *own, baseline = compared[compared["study"] == study.name].to_dict("records")
        weights = read_json(study.results / "split-0/selection.json")["weights"]
        cells = (f"{number(row['score'])} ({weights[row['model']]:.2f})" for row in own)
        yield title(study, baseline["metric"]), *cells, number(baseline["score"])


def title(study: Study, metric: str) -> str:
    return f"{study.title}, {METRICS[metric].name.removeprefix('ROC ')}"


def with_interval(score: Json, metric: str) -> str:
    value = score["metrics"][metric]
    interval = score.get("intervals", {}).get(metric, ())  # One unit has none.
    ends = [number(end, value) for end in interval]
    return f"{number(value)} ({' to '.join(ends)})" if len(set(ends)) > 1 else number(value)


def difference(scores: Json, among: Sequence[Json], a: str, b: str) -> str:
    """Write `a` less `b` with a digit more than the scores, in bold if its interval excludes 0."""
    (found,) = (comparison for comparison in among if (comparison["a"], comparison["b"]) == (a, b))
    interval = found.get("interval")
    is_with_itself = found["difference"] == 0 and interval == [0, 0]
    if is_with_itself or interval is None:
        return number(found["difference"])
    (low, high), decimals = interval, len(number(main_score(scores)).partition(".")[2]) + 1
    text = f"{found['difference']:+.{decimals}f}"
    text = text if low <= 0 <= high else f"**{text}**"
    return f"{text} ({low:.{decimals}f} to {high:.{decimals}f})"

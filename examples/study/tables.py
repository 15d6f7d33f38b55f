"""The tables of docs/study.md, from the result files."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

import pandas as pd
from scipy.stats import linregress

from examples.study.digits import number, sd_text
from examples.study.results import METRICS, Json, best_score, main_score, read_json, seed_scores
from examples.study.studies import STUDIES, Study

Row = Sequence[str]


def write_tables(page: Path) -> None:
    """Fill each `<!-- name -->` to `<!-- end -->` of the page, and leave its prose alone."""
    blocks = {
        "averaging": markdown(averaging()),
        "aims": markdown(aims()),
        "careless": markdown(careless()),
    }
    for study in STUDIES:
        notes = "\n".join(f"- {note}" for note in (calibration(study), *failures(study.scores())))
        blocks[study.name] = f"{markdown(models(study))}\n\n{notes}"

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


def aims() -> Iterator[Row]:
    yield "Data", "Test rows", "Looks", "Selected ensemble", "Aim", "Met"
    for study in STUDIES:
        scores = study.scores()
        for metric in study.aims or [scores["metric"]]:
            value, aim = scores["ensemble"]["metrics"][metric], study.aims.get(metric)
            verdict = ["", ""]
            if aim and value:
                is_met = value <= aim if METRICS[metric].is_lower_better else value >= aim
                verdict = [str(aim), "yes" if is_met else f"no, by {abs(value - aim):.4f}"]
            counts = f"{scores['samples']:,}", str(scores["looks"])
            yield title(study, metric), *counts, with_interval(scores["ensemble"], metric), *verdict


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


def models(study: Study) -> Iterator[Row]:
    scores = study.scores()
    weights = read_json(study.results / "split-0/selection.json")["weights"]
    metric, best, gains = scores["metric"], f"models.{scores['best_model']}", scores["gains"]
    yield (
        *(METRICS[metric].name, "Weight", "Seeds", "Ensemble"),
        *("Less members", f"Less `{scores['best_model']}`"),
    )
    for name, model in scores["models"].items():
        mean, key = model["mean"][metric], f"models.{name}"
        yield (
            f"`{name}`",
            f"{weights[name]:.2f}",
            f"{number(mean)} ± {sd_text(model['sd'][metric] or 0, mean)}",
            with_interval(model["ensemble"], metric),
            difference(scores, gains, key, f"members.{name}"),
            "" if key == best else difference(scores, scores["comparisons"], key, best),
        )
    yield (
        *("Equal weights", "", "", with_interval(scores["equal_weight"], metric)),
        difference(scores, gains, "equal_weight", "members"),
        difference(scores, gains, "equal_weight", best),
    )
    against_best = difference(scores, scores["comparisons"], "ensemble", best)
    yield "Selected", "", "", with_interval(scores["ensemble"], metric), "", against_best
    yield "Baseline", "", "", with_interval(scores["baseline"], metric), "", ""


def calibration(study: Study) -> str:
    scores, results = study.scores(), study.results
    if scores["task"] == "binary":
        before, after = (
            f"slope {number(score['metrics']['calibration_slope'])}, "
            f"ECE {number(score['metrics']['ece'], 1)}"
            for score in (scores["equal_weight"], scores["ensemble"])
        )
        return f"Calibration: {before} with equal weights; {after} as selected."
    target = read_json(results / "study.json")["config"]["data"]["target"]
    rows = pd.read_parquet(results / "split-0/test/ensemble.parquet").merge(
        pd.read_parquet(results / "samples.parquet"), on="sample_id"
    )
    slope = linregress(rows["prediction"], rows[target]).slope
    bias = (rows["prediction"] - rows[target]).mean()
    return f"Calibration: slope {slope:.3f}, mean error {number(bias, main_score(scores))}."


def failures(scores: Json) -> Iterator[str]:
    parts: dict[str, Json] = dict(scores["ensemble"].get("targets") or {}) | {
        f"`{column}` {value}": part
        for column, slices in scores["slices"].items()
        for value, part in slices.items()
        if part["samples"] >= 30 and part["metrics"][scores["metric"]] is not None
    }
    if parts:
        is_lower_better = METRICS[scores["metric"]].is_lower_better
        ranked = sorted(parts, key=lambda n: main_score(scores, parts[n]), reverse=is_lower_better)
        worst = (f"{name}: {with_interval(parts[name], scores['metric'])}" for name in ranked[:3])
        yield f"Worst parts: {'; '.join(worst)}."
    cases = sorted(scores["worst_errors"], key=lambda case: -(case.get("error") or 0))[:3]
    described = (
        f"{case['sample_id']} is {case['label']}"
        f"{' in ' + case['target'] if case.get('target') else ''}, "
        f"predicted {float(case['prediction']):.3g}"
        for case in cases
    )
    yield f"Worst rows: {'; '.join(described)}."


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

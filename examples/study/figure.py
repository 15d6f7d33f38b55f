"""The README's figure: each score, beside what careless practice would have claimed."""

import math
from pathlib import Path

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from examples.study.digits import number
from examples.study.results import METRICS, Json, best_score, main_score, seed_scores
from examples.study.studies import STUDIES, Study

ROWS = PROPER, SEEDS, RANDOM = 0, 1, 2
LABELS = "Ensemble, proper split", "Best seed, picked on test", "Ensemble, random split"
BLUE, ORANGE, INK, GREY = "#0072b2", "#d55e00", "#1c2530", "#8a949f"
STYLE = {
    "font.size": 8.5,
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
    **{f"{axis}tick.labelsize": 8 for axis in "xy"},
}


def write_figure(path: Path) -> None:
    studies = [study for study in STUDIES if study.parted_by]
    with style.context(["default", STYLE]):
        rows = math.ceil(len(studies) / 3)
        figure = Figure(figsize=(9, 1.95 * rows), layout="constrained")
        figure.get_layout_engine().set(hspace=0.1, wspace=0.06)  # type: ignore[union-attr,call-arg]
        for axes, study in zip(figure.subplots(rows, 3, sharey=True).flat, studies, strict=False):
            draw(axes, study)
        figure.savefig(path, dpi=160, metadata={"Software": None})


def draw(axes: Axes, study: Study) -> None:
    scores = study.scores()
    seeds = seed_scores(scores, scores["best_model"])
    ensemble(axes, scores, PROPER, BLUE)
    axes.plot(seeds, [SEEDS] * len(seeds), "o", color=GREY, markersize=3)
    point(axes, best_score(seeds, scores["metric"]), SEEDS, ORANGE)
    ensemble(axes, study.careless_scores(), RANDOM, ORANGE)

    axes.set_title(f"{study.title}, by {study.parted_by}", loc="left", fontsize=9.5, weight="bold")
    name, is_lower_better = METRICS[scores["metric"]]
    axes.set_xlabel(f"Test {name}, {'lower' if is_lower_better else 'higher'} is better")
    axes.set_yticks(ROWS, LABELS)
    axes.set_ylim(RANDOM + 0.5, PROPER - 0.8)
    axes.tick_params(axis="y", length=0)
    axes.margins(x=0.12)


def ensemble(axes: Axes, scores: Json, row: int, colour: str) -> None:
    axes.plot(scores["ensemble"]["intervals"][scores["metric"]], [row, row], color=colour)
    point(axes, main_score(scores), row, colour)


def point(axes: Axes, value: float, row: int, colour: str) -> None:
    axes.plot(value, row, "o", color=colour)
    axes.text(value, row - 0.25, number(value), color=colour, ha="center")

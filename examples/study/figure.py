"""The README's figure: each score, beside what careless practice would have claimed."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from examples.study.studies import STUDIES, Study, best_score, main_score, seed_scores
from heldout.evaluation.results import Metrics
from heldout.report.figures.canvas import BLUE, GREY, ORANGE, styled
from heldout.report.numbers import number
from heldout.report.wording import direction
from heldout.tasks.metric_names import metric_name

ROWS = PROPER, SEEDS, RANDOM = 0, 1, 2
LABELS = "Ensemble, proper split", "Best seed, picked on test", "Ensemble, random split"


def write_figure(path: Path) -> None:
    studies = [study for study in STUDIES if study.parted_by]
    with styled():
        rows = math.ceil(len(studies) / 3)
        figure = Figure(figsize=(9, 1.95 * rows), layout="constrained")
        figure.get_layout_engine().set(hspace=0.1, wspace=0.06)  # type: ignore[union-attr,call-arg]
        for axes, study in zip(figure.subplots(rows, 3, sharey=True).flat, studies, strict=False):
            draw(axes, study)
        figure.savefig(path, dpi=160, metadata={"Software": None})


def draw(axes: Axes, study: Study) -> None:
    scores = study.scores()
    seeds = seed_scores(scores, str(scores.best_model))
    ensemble(axes, scores, PROPER, BLUE)
    axes.plot(seeds, [SEEDS] * len(seeds), "o", color=GREY, markersize=3)
    point(axes, best_score(seeds, scores.metric), SEEDS, ORANGE)
    ensemble(axes, study.careless_scores(), RANDOM, ORANGE)

    axes.set_title(f"{study.title}, by {study.parted_by}", loc="left", fontsize=9.5, weight="bold")
    axes.set_xlabel(f"Test {metric_name(scores.metric)}, {direction(scores.metric)}")
    axes.set_yticks(ROWS, LABELS)
    axes.set_ylim(RANDOM + 0.5, PROPER - 0.8)
    axes.tick_params(axis="y", length=0)
    axes.margins(x=0.12)


def ensemble(axes: Axes, scores: Metrics, row: int, colour: str) -> None:
    axes.plot(scores.ensemble.intervals[scores.metric], [row, row], color=colour)
    point(axes, main_score(scores), row, colour)


def point(axes: Axes, value: float, row: int, colour: str) -> None:
    axes.plot(value, row, "o", color=colour)
    axes.text(value, row - 0.25, number(value), color=colour, ha="center")

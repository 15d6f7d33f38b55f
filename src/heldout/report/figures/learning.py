"""Learning curves, with the best epoch and the last one marked apart."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.ticker import MaxNLocator

from heldout.core.presentation import Drawing
from heldout.core.task import metric_name
from heldout.figures.canvas import BLUE, GREY, INK, ORANGE, Canvas, label
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.runs import MemberRun
from heldout.report.wording import metric_title

_MAX_RUNS = 10
_MAX_POINTS = 100


def learning_curves(evidence: Evidence) -> Iterator[Drawing]:
    for model, runs in evidence.runs.items():
        yield _draw(f"loss-{model}", model, runs, "loss")
        for monitor in sorted({run.ending.monitor for run in runs} - {"loss"}):
            its_runs = [run for run in runs if run.ending.monitor == monitor]
            yield _draw(f"monitored-{monitor}-{model}", model, its_runs, monitor)


def _draw(name: str, model: str, runs: Sequence[MemberRun], measure: str) -> Drawing:
    own = only_if(measure == "loss", runs[0].ending.own.get("loss", ""))
    canvas = Canvas("Epoch", label(own) or metric_title(measure), size=(2.65, 1.9), left=0.75)
    axes, drawn = canvas.axes, runs[:_MAX_RUNS]
    width = 1.4 if len(drawn) == 1 else 0.9
    legend: dict[str, Artist] = {}
    for run in drawn:
        history, best, last = run.history(), run.ending.best_epoch, run.ending.stopped_epoch
        epochs = np.union1d(np.linspace(1, last, _MAX_POINTS).round().astype(int), [best])
        values = np.array(history["validation_loss" if measure == "loss" else "score"])
        if measure == "loss":
            train = np.array(history["train_loss"])[epochs - 1]
            (legend["training"],) = axes.plot(epochs, train, color=GREY, linewidth=width)
        (legend["validation"],) = axes.plot(epochs, values[epochs - 1], color=BLUE, linewidth=width)
        (legend["best epoch"],) = axes.plot(
            best, values[best - 1], "o", color=ORANGE, markersize=5, zorder=3
        )
        (legend["last epoch"],) = axes.plot(
            last, values[last - 1], "x", color=INK, markersize=5.5, zorder=4
        )
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))

    per = "seed" if len({run.seed for run in drawn}) == len(drawn) else "fit"
    caption = only_if(len(drawn) > 1, f"A line per {per}.")
    caption += only_if(
        own, f" The loss is the model's own ({own}), so it can't be compared with others'."
    )
    if len(drawn) < len(runs):
        caption += f" The first {len(drawn)} of {len(runs):,} runs are drawn."
    return canvas.finish(name, f"{model}: {metric_name(measure)}", caption, legend)

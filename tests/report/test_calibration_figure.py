"""A calibration curve and its band are drawn only where there are predictions."""

from dataclasses import replace

import numpy as np
import pytest

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.figures.canvas import Canvas
from heldout.figures.classification import classification
from heldout.metrics.bootstrap import Bootstrap
from heldout.metrics.curves import bands_of, curves_of
from heldout.report.figures.gallery import _plotted
from tests.support.predictions import BINARY
from tests.support.reports import made_up, several

SIZE = 200
APART = np.r_[np.linspace(0.4, 0.5, 40), np.linspace(0.9, 0.99, 160)]


def predicted(kind, risks):
    random = np.random.default_rng(0)
    hits = random.random(SIZE) < risks
    if kind == "multiclass":
        task, rest = task_for(kind, classes=("a", "b", "c")), (1 - risks) / 2
        return Outcome(1.0 * ~hits), Predictions(task, np.c_[risks, rest, rest])
    if kind == "survival":
        outcome = Outcome(np.where(hits, 4 * random.random(SIZE), 9), events=hits)
        scores = np.log(-np.log1p(-risks))
        return outcome, Predictions(task_for(kind, horizon=5), np.c_[risks, scores])
    if kind == "targets":
        outcome = Outcome(1.0 * np.c_[hits, hits])
        return outcome, Predictions(several(BINARY, "xy"), np.c_[risks, risks])
    return Outcome(1.0 * hits), Predictions(BINARY, risks[:, None])


@pytest.fixture
def drawn(tmp_path, monkeypatch):
    def axes_and_caption(kind, risks):
        outcome, predictions = predicted(kind, risks)
        plotted = replace(
            _plotted(made_up(tmp_path, size=20)),
            curves=curves_of(outcome, predictions),
            bands=bands_of(outcome, predictions, Bootstrap(np.arange(SIZE), 20)),
        )
        monkeypatch.setattr(Canvas, "finish", lambda it, name, _, text, __: (name, (it.axes, text)))
        return dict(classification(plotted))["reliability"]

    return axes_and_caption


def spans(line):
    x = np.asarray(line.get_xdata())
    return [(x[its][0], x[its][-1]) for its in np.ma.clump_unmasked(np.ma.masked_invalid(x))]


@pytest.mark.parametrize("kind", ["binary", "multiclass", "survival", "targets"])
def test_the_curve_and_its_band_stop_at_a_gap(kind, drawn):
    axes, caption = drawn(kind, APART)
    pieces = [spans(line) for line in axes.lines[1:]]
    if kind != "targets":
        band = (its.vertices[:, 0] for its in axes.collections[0].get_paths())
        pieces.append([(x.min(), x.max()) for x in band])
    assert np.array(pieces) == pytest.approx(np.array([[(0.4, 0.5), (0.9, 0.99)]] * 2), abs=0.03)
    assert "no predictions" in caption


def test_without_a_gap_the_curve_is_the_stored_one(drawn):
    risks = np.linspace(0.1, 0.9, SIZE)
    axes, caption = drawn("binary", risks)
    stored = curves_of(*predicted("binary", risks))["calibration"]
    assert axes.lines[1].get_xydata() == pytest.approx(np.c_[*stored.values()])
    assert "no predictions" not in caption


@pytest.mark.parametrize("levels", [[0.3], [0.1, 0.5, 0.9]])
def test_a_few_distinct_risks_are_dots(levels, drawn):
    line = drawn("binary", np.resize(levels, SIZE))[0].lines[1]
    assert line.get_marker() == "o"
    assert np.take(line.get_xdata(), line.get_markevery()) == pytest.approx(levels, abs=0.025)

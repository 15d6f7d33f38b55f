"""The user's own metrics, as functions of rows and weights."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from heldout.core.added_metrics import Added, OwnMetric
from heldout.core.outcome import Outcome
from heldout.errors import HeldoutError
from heldout.evaluation.scoring import build_metrics
from tests.support.predictions import BINARY, labelled, predicted, side_by_side, tied
from tests.test_docs import blocks

SIZE = 80
RIGHT = "(rows.decision == rows.y)"


def scored(folder, body, folds=1, resamples=60, heavy=3.0, **changes):
    (folder / "mine.py").write_text(f"import numpy as np\ndef mine(rows, weights):\n    {body}\n")
    own = OwnMetric(function=f"{folder}/mine.py:mine", higher_is_better=True)
    task, sets = BINARY.adding(Added(own={"mine": own}, labels=["no", "yes"], always=["y"])), []
    for seed in range(folds):
        labels, predictions = tied("binary", seed, SIZE)
        one = labelled(
            labels, {"a": [predicted(predictions.values, task)]}, metric="mine", **changes
        )
        details = {"sample_id": np.asarray(one.ids), "y": np.where(labels == 1, "yes", "no")}
        weights = np.tile([1.0, heavy], SIZE // 2)
        sets.append(replace(one, outcome=Outcome(labels, None, weights, details)))
    return build_metrics(sets[0] if folds == 1 else side_by_side(sets), resamples)


@pytest.mark.parametrize("folds", [1, 4])
def test_it_gets_the_value_interval_comparison_and_subgroups_of_its_built_in_twin(tmp_path, folds):
    slices = {"half": {"first": np.arange(SIZE) < 40}}
    body = f"return np.average({RIGHT}, weights=weights)"
    found = scored(tmp_path, body, folds, 400, slices=slices)
    for score in (found.ensemble, found.baseline, found.slices["half"]["first"]):
        assert score.metrics["mine"] == pytest.approx(score.metrics["accuracy"])
        assert score.intervals["mine"] == pytest.approx(score.intervals["accuracy"], abs=0.045)
    against = next(its for its in found.comparisons if its.b == "baseline")
    assert against.metric == "mine"
    assert against.interval[0] < against.difference < against.interval[1]
    assert not any("mine.py" in note for note in found.notes)


def test_a_total_over_folds_has_the_interval_of_a_mean_on_its_scale(tmp_path):
    (tmp_path / "a").mkdir(), (tmp_path / "b").mkdir()
    total = scored(tmp_path / "a", f"return weights @ {RIGHT}", 4).ensemble
    mean = scored(tmp_path / "b", f"return np.average({RIGHT}, weights=weights)", 4).ensemble
    assert total.metrics["mine"] == pytest.approx(2 * SIZE * mean.metrics["mine"])
    widths = np.ptp(total.intervals["mine"]) / np.ptp(mean.intervals["mine"]) / (2 * SIZE)
    assert 1 < widths < 2  # A total also varies with the sum of the weights.


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return rows.amount.sum()", "raised AttributeError at line 3"),
        ("return float('nan')", "returned nan"),
        ("return np.inf", "returned inf"),
        ("rows.y.sum()", "returned None"),
        ("return weights", "not one finite number"),
    ],
)
def test_a_failure_names_the_function_and_the_rows(tmp_path, body, said):
    with pytest.raises(HeldoutError, match=rf"mine.py:mine .*{said}(.|\n)* 80 test rows \('?s000"):
        scored(tmp_path, body)


def test_a_failure_in_a_resample_is_counted_and_left_out(tmp_path):
    found = scored(tmp_path, f"return np.average({RIGHT}, weights=weights) + 0 / int(weights[0])")
    assert 10 < found.ensemble.undefined_resamples["mine"] < 35
    assert any("mine was undefined in" in note for note in found.notes)


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ("return weights @ (rows.decision == 1)", "`decision` hold 'no' and 'yes'"),
        (f"return {RIGHT}.mean()", "so it has no interval"),
    ],
)
def test_a_function_that_ignores_predictions_or_weights_gets_a_note(tmp_path, body, said):
    assert any(said in note for note in scored(tmp_path, body, heavy=1).notes)


def test_under_sample_weights_a_function_must_use_them(tmp_path):
    (tmp_path / "a").mkdir()
    with pytest.raises(HeldoutError, match=r"would ignore data\.weight"):
        scored(tmp_path, f"return {RIGHT}.mean()")
    found = scored(
        tmp_path / "a", "return abs(rows.probability - (rows.y == 'yes'))[weights > 0].max()"
    )
    assert found.ensemble.metrics["mine"] > 0.5  # A maximum uses its weights, though few move it.


def test_a_skewed_loss_is_pooled_over_equal_sites_as_their_mean(tmp_path):
    body = (
        "return np.average(np.exp(12 * abs(rows.probability - (rows.y == 'yes'))), weights=weights)"
    )
    sites = {"site": {str(at): np.arange(SIZE) // 10 == at for at in range(8)}}
    found = scored(tmp_path, body, sites=sites)
    assert found.sites["site"].pooled.metrics["mine"] == pytest.approx(
        found.ensemble.metrics["mine"]
    )


def test_a_function_that_changes_its_input_changes_no_later_call(tmp_path):
    body = "rows['probability'] *= 2; weights *= 2; return weights @ rows.probability"
    found = scored(tmp_path, body).ensemble
    expected = 4 * np.tile([1, 3], SIZE // 2) @ tied("binary", 0, SIZE)[1].values[:, 0]
    assert found.metrics["mine"] == pytest.approx(expected)


def test_the_manuals_function_gives_the_saving_per_row():
    (code,) = blocks("python", "docs/metrics.md")
    exec(code, defined := {})
    rows = pd.DataFrame({"fraud": [1, 1, 0], "decision": [1, 0, 1], "amount": [45, 70, 9]})
    assert defined["profit"](rows, np.array([1, 1, 2])) == (40 - 2 * 5) / 4

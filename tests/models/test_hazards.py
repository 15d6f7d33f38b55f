"""Risks under competing risks and at earlier horizons, against those that made the data."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from heldout.config.file import load_config
from heldout.config.select import Select
from heldout.config.stages import Opening, have_same_defaults
from heldout.core.predictions import Predictions, average, load_predictions
from heldout.core.task import task_for
from heldout.ensemble.calibration import Calibration
from heldout.ensemble.predictor import Fit, Loader
from heldout.ensemble.selection import as_published
from heldout.errors import HeldoutError
from heldout.models.learner import FitContext
from heldout.models.members import train_member
from heldout.models.training_rows import TrainingRows, save_training_rows
from heldout.splits.methods import make_split
from heldout.storage.layout import JobKey, MemberFolder
from heldout.study.opening import content_digest
from tests.support.glms import Fit as GlmFit
from tests.support.samples import samples_of
from tests.support.survival import with_competing

PLAIN = {"task": "survival", "id": "id", "target": "time", "event": "status", "horizon": 5}
DATA = PLAIN | {"competing": [2], "more_horizons": [1, 2.5]}
MODELS = [
    {"kind": "glm", "penalty": "none"},
    {"kind": "glm"},
    {"kind": "lightgbm", "leaves": 4, "leaf_size": 30, "learning_rate": 0.1},
    {"kind": "catboost", "depth": 3, "learning_rate": 0.2},
    {"kind": "forest", "trees": 30, "leaf_size": 25},
    {"kind": "linear", "train": {"max_epochs": 12, "batch_size": 128, "lr": 0.1}},
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def trained(table, model, data=DATA):
    """Return what the stored fit predicts for the whole table."""
    config = load_config({"data": {"path": "t", **data}, "models": {"m": model}})
    samples, learner, member = samples_of(table, **data), config.model("m"), MemberFolder(Path())
    samples.save(Path("samples.parquet"), {})
    make_split(samples, config.split).save(Path("split.parquet"), {})
    save_training_rows(*map(Path, ["rows.parquet", "samples.parquet", "split.parquet"]), None)
    rows, context = TrainingRows(Path("rows.parquet")), FitContext(0, 1, Path("p"), "", math.inf)
    train_member(learner, config.design("m", 0), rows, member, context, dict)
    fit = Fit(
        kind=learner.kind, weights=learner.stored["weights"], preprocessing="preprocessing.json"
    )
    predictions = fit.predict(samples.table, Loader(Path()))
    again, held_out = (
        predictions.to_table(samples.ids).to_pandas(),
        pd.read_parquet(member.out_of_fold),
    )
    pd.testing.assert_frame_equal(held_out[["sample_id"]].merge(again), held_out)
    assert list(load_predictions(member.out_of_fold).predictions.earlier) == data["more_horizons"]
    return predictions


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model["kind"])
def test_risks_are_the_true_cumulative_incidences(model):
    table, risk_by = with_competing(0, 3000)
    found = trained(table, model)
    for time, risks in (found.earlier | {5: found.values[:, 0]}).items():
        assert risks.mean() == pytest.approx(risk_by(time).mean(), rel=0.12)
        assert np.corrcoef(risks, risk_by(time))[0, 1] > 0.9


def test_a_cox_models_earlier_risk_is_that_of_a_study_with_that_horizon():
    table = with_competing(0, 300, digits=1, rate=0)[0]
    both = trained(table, MODELS[0], PLAIN | {"more_horizons": [2]})
    for horizon, risks in ((2, both.earlier[2]), (5, both.values[:, 0])):
        alone = trained(table, MODELS[0], PLAIN | {"horizon": horizon, "more_horizons": []})
        np.testing.assert_allclose(risks, alone.values[:, 0])


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model["kind"])
def test_a_fit_whose_rows_lack_a_competing_event_takes_it_for_rare(model):
    table, risk_by = with_competing(1, 400, rate=0)
    data = DATA | {"features": ["a", "b"]}
    split = load_config({"data": {"path": "t", **data}, "models": {"m": model}}).split
    tested = make_split(samples_of(table, **PLAIN), split).rows("test")
    table.loc[np.flatnonzero(tested & (table["status"] == 0))[0], "status"] = 2
    assert trained(table, model, data).values.mean() == pytest.approx(risk_by(5).mean(), rel=0.2)


def test_an_equations_earlier_risks_are_the_published_ones():
    table, data = with_competing(0, 99, rate=0)[0], PLAIN | {"more_horizons": [2]}
    model = {"kind": "equation", "terms": {"a": 0.5}, "baseline_survival": {2: 0.99, 5: 0.6}}
    np.testing.assert_allclose(
        trained(table, model, data).earlier[2], 1 - 0.99 ** np.exp(table["a"] / 2)
    )
    for survival, message in ((0.6, "no entry for the horizon 2"), ({2: 0.1, 5: 0.6}, "rises")):
        with pytest.raises(HeldoutError, match=message):
            trained(table, model | {"baseline_survival": survival}, data)


@pytest.mark.parametrize("seed", range(20))
def test_recalibration_on_few_rows_gives_no_certain_risk(seed):
    table, risk_by = with_competing(seed, 40)
    samples, linear = samples_of(table, **DATA), np.log(-np.log1p(-risk_by(5)))
    slope, intercept = samples.schema.task.line(samples.outcome, linear)
    assert intercept + slope * np.quantile(linear, 0.9) < np.log(-np.log(1e-3))


def test_only_an_equations_baseline_at_the_horizon_makes_a_look():
    def opening(baseline):
        model = {"kind": "equation", "terms": {"a": 1}, "baseline_survival": baseline}
        config = load_config({"data": {"path": "t", **PLAIN}, "models": {"m": model}})
        return Opening.for_job(config, JobKey())

    first, same, other = map(opening, [0.8, {1: 0.9, 5: 0.8}, 0.7])
    assert first.deciding == same.deciding != other.deciding
    assert have_same_defaults(first.shown, same.shown)


def test_a_published_model_keeps_the_threshold_for_its_net_benefit():
    task = task_for("survival", horizon=5)
    assert as_published(Select(threshold=0.2), task, "m", []).threshold == 0.2


def test_earlier_risks_are_averaged_and_recalibrated_with_the_rest():
    task, hazards = samples_of(with_competing(0, 99)[0], **DATA).schema.task, np.array([0.1, 2])
    one = Predictions(task, 1 - np.exp(-hazards[:, None]), None, {1: 1 - np.exp(-hazards / 4)})
    other = Predictions(task, np.full((2, 1), 0.5), None, {1: np.full(2, 0.1)})
    np.testing.assert_allclose(
        average([one, other], [3, 1]).earlier[1], 0.75 * one.earlier[1] + 0.025
    )
    assert not average([one, Predictions(task, other.values)]).earlier
    calibrated = Calibration(method="platt", slope=0.5, intercept=np.log(3)).apply(one)
    np.testing.assert_allclose(calibrated.earlier[1], 1 - np.exp(-3 * hazards**0.5 / 4))


def test_another_competing_code_is_other_data_and_an_earlier_horizon_is_not():
    table = with_competing(0, 99)[0]
    changes = ({}, {"more_horizons": []}, {"competing": [0], "positive": 1})
    first, same, other = (content_digest(samples_of(table, **DATA | its)) for its in changes)
    assert first == same != other


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"competing": []}, "'0', '1', '2', but only one .* data.competing"),
        ({"competing": [3]}, "data.competing lists '3'"),
        ({"competing": [1]}, "holds '0', '2'. Set data.positive"),
        ({"positive": 2}, "Besides any competing events"),
        ({"more_horizons": [5]}, "must be earlier"),
        ({"task": "regression", "event": None, "horizon": None}, "need `task: survival`"),
    ],
)
def test_codes_and_times_that_do_not_fit_are_refused(keys, message):
    with pytest.raises((HeldoutError, ValueError), match=message):
        samples_of(with_competing(0, 99)[0], **DATA | keys)


def test_a_kind_that_cannot_model_them_is_refused_with_the_config():
    models = {"m": {"kind": "sklearn", "estimator": "sklearn.svm.SVR"}}
    with pytest.raises(HeldoutError, match="doesn't support a competing_risks task"):
        load_config({"data": {"path": "t", **DATA}, "models": models})


def test_an_imputation_knows_of_both_causes():
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 4000))
    times = random.exponential([np.full(4000, 20), 10 / np.exp(x / 2 + z / 3), 5 / np.exp(x)])
    table = pd.DataFrame({"x": x, "z": z, "amount": times.min(axis=0), "y": times.argmin(axis=0)})
    data = {"task": "survival", "target": "amount", "event": "y", "horizon": 5, "competing": [2]}
    is_blank = random.random(4000) < np.where(table["y"] == 2, 0.8, 0)
    whole, imputed = (
        GlmFit(its, data=data, penalty="none").stored.coefficients[1].estimate
        for its in (table, table.assign(x=table["x"].mask(is_blank)))
    )
    assert imputed == pytest.approx(whole, abs=0.07)

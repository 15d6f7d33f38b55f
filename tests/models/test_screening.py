"""`screen`: which columns it keeps, and that it learns from a fit's own rows alone."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from heldout.config.split import Split
from heldout.ensemble.predictor import Fit, Loader
from heldout.features.preprocessing import Preprocessing
from heldout.models.glm.fitted import StoredGlm
from heldout.models.glm.kind import Glm
from heldout.models.screening import score_tests, screened
from tests.models.test_members import NETWORK, out_of_fold, train, training_rows
from tests.support import glms
from tests.support.members import TARGETS, Bench
from tests.support.samples import samples_of
from tests.support.studies import patients

pytestmark = pytest.mark.usefixtures("in_a_folder")
FEATURES = ["site", "a", "b", "colour"]


@pytest.fixture
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("task", TARGETS)
def test_it_keeps_the_columns_that_the_outcome_follows(task):
    bench = Bench(task, features=FEATURES)
    for keys, kept in ({"screen": 2}, ["a", "b"]), ({"screen": 1, "exclude": "a"}, ["b"]):
        model = Glm(kind="glm", **keys)
        whole = screened(bench.preprocessing, model, bench.samples["train"])
        assert whole.for_model(model.columns).sources == kept


def test_its_statistics_are_pearsons_and_that_of_a_correlation():
    table = patients()
    samples = samples_of(
        table, target="outcome", task="binary", positive="well", features=["a", "site"]
    )
    own = Preprocessing.fit(samples)
    found = dict(zip(own.features, np.column_stack(score_tests(own, samples)), strict=True))
    pearson = stats.chi2_contingency(pd.crosstab(table["site"], table["outcome"]))
    assert found["site"] == pytest.approx([pearson.statistic, pearson.dof])
    correlation = table["a"].corr(table["outcome"] == "well")
    assert found["a"] == pytest.approx([len(table) * correlation**2, 1], 0.01)


def test_on_noise_it_predicts_as_a_pipeline_does_and_scores_one_half():
    aucs, labels = [], pd.Series(np.arange(80) % 2, [f"r{row:02}" for row in range(80)])
    for seed in range(4):
        noise = pd.DataFrame(np.random.default_rng(seed).normal(size=(80, 100)), labels.index)
        table = noise.add_prefix("g").assign(y=labels, id=labels.index)
        rows = training_rows(samples_of(table, target="y", task="binary", id="id"))
        train({"kind": "glm", "screen": 20, "strength": 1}, rows, fingerprint=str(seed))
        found = pd.Series(out_of_fold("probability"), out_of_fold("sample_id"))
        own, held_out = (rows.labelled(its).ids.to_pylist() for its in rows.fold(0))
        steps = SelectKBest(k=20), StandardScaler(), LogisticRegression(C=1 / len(own))
        pipeline = make_pipeline(*steps).fit(noise.loc[own], labels[own])
        expected = pipeline.predict_proba(noise.loc[held_out])[:, 1]
        np.testing.assert_allclose(found[held_out], expected, atol=1e-3)
        aucs.append(roc_auc_score(labels[found.index], found))
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("model", [NETWORK, {"kind": "lightgbm", "rounds": 10}])
def test_a_stored_fit_needs_only_the_kept_columns(model):
    samples = samples_of(patients(120), target="cost", task="regression", features=FEATURES)
    rows = training_rows(samples, split := Split())
    (fit,) = train(model | {"screen": 1}, rows, split=split).each(Fit)
    table, loaded = rows.load(rows.fold(0)[1]).table.sort_by("sample_id"), Loader()(fit)
    assert loaded.columns == ["a"]
    predicted = loaded.predict(table.select(["sample_id", "a"])).values[:, 0]
    np.testing.assert_allclose(predicted, out_of_fold(), rtol=1e-6)


def test_a_screened_glm_has_no_intervals_and_may_name_a_dropped_column():
    samples = samples_of(patients(120), target="cost", task="regression", features=FEATURES)
    keys = {"screen": 1, "penalty": "none", "splines": ["a", "b"], "reference": {"site": "west"}}
    (fit,) = train({"kind": "glm", **keys}, training_rows(samples)).each(Fit)
    terms = StoredGlm.load(Loader().folder / fit.weights).coefficients
    assert [its.term for its in terms] == ["(intercept)", "a", "a'", "a''"]
    assert all(its.estimate and its.low is None for its in terms)


def test_a_lassos_table_loses_its_zeros_and_nothing_else():
    stored = glms.Fit(glms.made_up(), penalty="lasso", strength=0.1).stored
    assert [its.term for its in stored.without_zeros().coefficients] == ["(intercept)", "x"]
    assert np.count_nonzero(stored.weights) == 2

"""Telling which estimators keep training rows."""

from pathlib import Path

import pytest

from heldout.serving.kept_rows import keeps_rows
from tests.support.members import Bench

CODE = """
import numpy as np
from scipy import sparse
from sklearn import calibration, compose, decomposition, ensemble, gaussian_process, impute
from sklearn import kernel_approximation, kernel_ridge, linear_model, neighbors, svm
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.pipeline import make_pipeline as pipe
from sklearn.preprocessing import StandardScaler

class Own(RegressorMixin, BaseEstimator):
    def __init__(self, form="array"):
        self.form = form

    def fit(self, x, y):
        forms = {"array": np.array, "sparse": sparse.csr_array, "list": np.ndarray.tolist}
        self.kept_ = {"half": forms[self.form](x[::2]) if self.form in forms else x.to_numpy()}
        self.mean_ = y.mean()
        return self

    def predict(self, x):
        return np.full(len(x), self.mean_)

line = linear_model.Ridge()
"""


def found_in(expression, task="regression", **keys):
    Path("mine.py").write_text(f"{CODE}\ndef make():\n    return {expression}\n")
    bench = Bench(task)
    bench.fit({"kind": "sklearn", "estimator": "mine.py:make", **keys})
    stored = bench.learner.load_predictor(bench.weights, bench.preprocessing, "cpu", 1)
    return keeps_rows(stored, bench.samples["train"].table[:8])


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "expression",
    [
        "neighbors.KNeighborsRegressor()",
        "pipe(StandardScaler(), svm.SVR())",
        "gaussian_process.GaussianProcessRegressor(alpha=0.1, optimizer=None)",
        "compose.TransformedTargetRegressor(kernel_ridge.KernelRidge())",
        "ensemble.BaggingRegressor(svm.NuSVR(), 2)",
        "pipe(impute.KNNImputer(), line)",
        "pipe(kernel_approximation.Nystroem(n_components=3), line)",
        "Own()",
        "Own('list')",
        "Own('sparse')",
        "pipe(StandardScaler(), decomposition.PCA(3), Own())",
    ],
)
def test_an_estimator_that_keeps_rows_is_found(expression):
    assert found_in(expression)


@pytest.mark.parametrize(("name", "keeps"), [("SVC", True), ("LinearSVC", False)])
def test_a_calibrated_classifier_is_judged_by_its_fitted_copies(name, keeps):
    assert found_in(f"calibration.CalibratedClassifierCV(svm.{name}())", "binary") == keeps


def test_rows_are_found_in_a_dataframe_too():
    assert found_in("Own('frame')", inputs="table")


@pytest.mark.parametrize(
    "expression",
    [
        "linear_model.Lasso(1e6)",
        "svm.LinearSVR()",
        "ensemble.RandomForestRegressor(3)",
        "ensemble.HistGradientBoostingRegressor(max_iter=3)",
        "pipe(StandardScaler(), decomposition.PCA(3), line)",
        "pipe(kernel_approximation.RBFSampler(), line)",
    ],
)
def test_others_are_not(expression):
    assert not found_in(expression)

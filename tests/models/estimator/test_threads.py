import threading

import joblib
import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from heldout.models.estimator.nested import fitting_on, predicting_on

INPUTS = np.random.default_rng(0).normal(size=(90, 4))
LABELS = np.arange(90) % 2


def piped(estimator):
    return make_pipeline(StandardScaler(), estimator)


def fitted(estimator, threads):
    with fitting_on(threads, estimator):
        return estimator.fit(INPUTS, LABELS)


def test_threads_go_to_the_innermost_estimators_and_a_users_number_stays():
    free, own = RandomForestClassifier(3), RandomForestClassifier(3, n_jobs=2)
    vote = VotingClassifier([("free", piped(free)), ("own", own), ("line", LogisticRegression())])
    search = GridSearchCV(vote, {"voting": ["soft"]}, cv=2)
    with fitting_on(3, search):
        assert (search.n_jobs, vote.n_jobs, free.n_jobs, own.n_jobs) == (None, None, 3, 2)
        search.fit(INPUTS, LABELS)
    copies = search.best_estimator_.estimators_
    assert (free.n_jobs, copies[0][-1].n_jobs, copies[1].n_jobs) == (None, None, 2)


def test_inside_an_estimator_that_the_user_made_parallel_each_part_has_one_thread():
    booster, forest = pytest.importorskip("lightgbm").LGBMClassifier(), RandomForestClassifier()
    with fitting_on(4, VotingClassifier([("a", booster), ("b", forest)], n_jobs=4)):
        assert (booster.n_jobs, forest.n_jobs) == (1, None)


def test_a_users_class_shares_its_work_within_the_process():
    class Own(BaseEstimator):
        def __init__(self, n_jobs=None):
            self.n_jobs = n_jobs

        def fit(self, inputs, labels):
            self.seen_ = []
            joblib.Parallel(self.n_jobs)([joblib.delayed(self.seen_.append)(self.n_jobs)])
            return self

    assert fitted(Own(), 2).seen_ == [2]


@pytest.mark.parametrize("kind", [RandomForestClassifier, BaggingClassifier])
def test_a_forest_predicts_on_several_threads_with_the_bits_of_one(kind, monkeypatch):
    def make():
        if kind is BaggingClassifier:
            return kind(n_estimators=30, max_samples=0.5, random_state=0)
        return kind(30, min_samples_leaf=7, random_state=0)

    alone, forest = make().fit(INPUTS, LABELS).predict_proba(INPUTS), fitted(make(), 3)
    workers, predict = set(), DecisionTreeClassifier.predict_proba

    def watched(*arguments, **options):
        workers.add(threading.get_ident())
        return predict(*arguments, **options)

    monkeypatch.setattr(DecisionTreeClassifier, "predict_proba", watched)
    with predicting_on(3, forest):
        assert np.array_equal(forest.predict_proba(INPUTS), alone)
    assert threading.get_ident() not in workers
    assert "predict_proba" not in vars(forest)


def test_so_does_a_forest_with_the_users_own_number_of_jobs():
    alone, own = (
        RandomForestClassifier(100, min_samples_leaf=7, random_state=0, n_jobs=n) for n in (1, 8)
    )
    wanted = alone.fit(INPUTS, LABELS).predict_proba(INPUTS)
    with predicting_on(1, fitted(own, 1)):
        assert all(np.array_equal(own.predict_proba(INPUTS), wanted) for _ in range(5))
    assert own.n_jobs == 8


@pytest.mark.parametrize("name", ["xgboost", "lightgbm", "neighbors"])
def test_a_fitted_copy_predicts_with_the_threads_of_the_job_that_loads_it(name):
    inner = {
        "xgboost": lambda: pytest.importorskip(name).XGBClassifier(n_estimators=2),
        "lightgbm": lambda: pytest.importorskip(name).LGBMClassifier(n_estimators=2, verbose=-1),
        "neighbors": KNeighborsClassifier,
    }[name]()
    model = fitted(CalibratedClassifierCV(inner, cv=2), 2)
    copy = model.calibrated_classifiers_[0].estimator
    with predicting_on(1, model):
        model.predict_proba(INPUTS)
        assert copy.n_jobs == 1
        assert name != "xgboost" or '"nthread":"1"' in copy.get_booster().save_config()
    assert copy.n_jobs is None


def test_catboost_is_told_at_fitting_and_with_each_prediction(monkeypatch):
    kind = pytest.importorskip("catboost").CatBoostClassifier
    model = fitted(piped(kind(2, verbose=0, allow_writing_files=False)), 2)
    assert model[-1].get_params()["thread_count"] == 2
    monkeypatch.setattr(kind, "predict_proba", lambda self, X, thread_count=-1: thread_count)
    with predicting_on(3, model):
        assert model.predict_proba(INPUTS) == 3

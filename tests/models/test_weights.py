"""`data.weight` in each learner, against its library called directly or against repeated rows."""

from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pyarrow as pa
import pytest
import torch
from scipy import sparse, stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import AdaBoostClassifier, ExtraTreesClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from heldout.config.kinds import of_its_kind
from heldout.config.train import Train
from heldout.core.outcome import Outcome
from heldout.core.task import task_for
from heldout.errors import HeldoutError
from heldout.features.ngrams import _ridge, fit_ngrams
from heldout.features.preprocessing import Preprocessing
from heldout.models.network.fitting import begin
from heldout.models.screening import score_tests
from heldout.models.trees.columns import effects_of
from heldout.models.trees.problem import Labelled, Labels, Problem
from tests.models.network.test_own_training import LINE, users
from tests.support.encoders import with_notes
from tests.support.members import TARGETS, weighted_bench
from tests.support.samples import samples_of

BINARY = task_for("binary", classes=("no", "yes"))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)


def arrays(bench, partition="train"):
    its = bench.prepared[partition]
    weights = its.outcome.weights
    return its.inputs.unpack(), its.outcome.values, weights / weights.mean()


def grown(model, bench):
    train, validation = (Labelled(p.inputs.unpack(), p.outcome) for p in bench.prepared.values())
    trees = of_its_kind(model).grow(Problem("binary", 2, [], train, validation), 0, 1)
    values = Labels(objective="binary", classes=[0, 1]).values
    return values(trees.predict(validation.inputs, 1), BINARY)[:, 0]


EVERY_ROW = {"row_share": 1, "column_share": 1, "patience": 5, "learning_rate": 0.3}


@pytest.mark.parametrize("params", [{}, {"scale_pos_weight": 3}, {"is_unbalance": True}])
def test_lightgbm_grows_and_stops_as_the_library_does_with_weights(params):
    bench = weighted_bench()
    (x, y, w), (new, labels, theirs) = arrays(bench), arrays(bench, "validation")
    factor = w[y == 0].sum() / w[y == 1].sum() if "is_unbalance" in params else 1
    factor *= params.get("scale_pos_weight", 1)
    own = {"objective": "binary", "learning_rate": 0.3, "min_data_in_leaf": 10, "lambda_l2": 1}
    own |= {"max_bin": 40, "early_stopping_round": 5, "scale_pos_weight": factor, "verbosity": -1}
    train = lightgbm.Dataset(x, y, weight=w)
    watched = train.create_valid(new, labels, theirs * factor**labels)
    expected = lightgbm.train(own | {"num_threads": 1}, train, 2000, [watched]).predict(new)
    found = grown({"kind": "lightgbm", "params": params} | EVERY_ROW, bench)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_catboost_grows_and_stops_as_the_library_does_with_weights():
    bench = weighted_bench()
    (x, y, w), (new, labels, theirs) = arrays(bench), arrays(bench, "validation")
    own = {"learning_rate": 0.3, "border_count": 39, "bootstrap_type": "No", "iterations": 2000}
    own |= {"leaf_estimation_iterations": 1, "boost_from_average": True, "l2_leaf_reg": 3}
    own |= {"thread_count": 1, "verbose": 0, "early_stopping_rounds": 5}
    watched = catboost.Pool(new, labels, weight=theirs)
    expected = catboost.CatBoostClassifier(**own).fit(x, y, sample_weight=w, eval_set=watched)
    found = grown({"kind": "catboost"} | EVERY_ROW, bench)
    np.testing.assert_allclose(found, expected.predict_proba(new)[:, 1], atol=1e-5)


@pytest.mark.parametrize("rule", [None, {1: 3}, "balanced"])
def test_a_forest_gives_the_weighted_mean_of_a_rows_neighbours(rule):
    bench = weighted_bench()
    (x, y, w), new = arrays(bench), arrays(bench, "validation")[0]
    own = {"min_samples_leaf": 2, "max_features": 1.0, "random_state": 0, "class_weight": rule}
    forest = ExtraTreesClassifier(10, **own).fit(x, y, w.astype("f4"))
    shares_a_leaf = forest.apply(new)[:, None] == forest.apply(x)
    # The last term is the one more vote.
    closeness = (shares_a_leaf / shares_a_leaf.sum(axis=1, keepdims=True)).sum(axis=2) + 1 / len(y)
    factor = w[y == 0].sum() / w[y == 1].sum() if rule == "balanced" else 3 if rule else 1
    w = w * factor**y
    model = of_its_kind({"kind": "forest", "trees": 10, "column_share": 1})
    found = grown(model.model_copy(update={"params": {"class_weight": rule}}), bench)
    np.testing.assert_allclose(found, closeness @ (w * y) / (closeness @ w), atol=1e-6)


def test_target_encoding_counts_a_weight_as_so_many_rows():
    random = np.random.default_rng(0)
    levels, counts = random.integers(1, 5, size=(2, 50))
    labels = random.normal(size=(50, 2))
    expected = effects_of(levels.repeat(counts), 6, labels.repeat(counts, axis=0))
    np.testing.assert_allclose(effects_of(levels, 6, labels, counts * 1.0), expected)


def test_a_forests_target_encoding_and_a_networks_target_are_weighted():
    bench = weighted_bench("regression")
    _, y, w = arrays(bench)
    repeated = y.repeat(bench.samples["train"].outcome.weights.astype(int))
    (scaling,) = bench.preprocessing.target.columns
    assert (scaling.center, scaling.scale) == pytest.approx((repeated.mean(), repeated.std()))
    (target,) = bench.fit({"kind": "forest", "trees": 1, "target_encoding_above": 0}).targets
    blue = np.asarray(bench.samples["train"].table["colour"]) == "blue"
    expected = w[blue] @ (y[blue] - repeated.mean()) / repeated.std() / (w[blue].sum() + 10)
    assert target.categories.each[0].effects[0] == pytest.approx([expected], 1e-5)


def test_a_screen_keeps_its_level_on_columns_unrelated_in_the_population():
    random, is_case = np.random.default_rng(0), np.arange(600) % 2
    columns = {f"g{at}": random.normal(size=600) for at in range(300)}
    samples = samples_of(columns | {"y": is_case, "w": 20 - 19 * is_case}, weight="w")
    statistics, _ = score_tests(Preprocessing.fit(samples), samples)
    assert stats.kstest(statistics, stats.chi2(1).cdf).pvalue > 1e-4


def test_a_screen_goes_by_the_association_in_the_population():
    random, is_heavy = np.random.default_rng(0), np.arange(600) < 200
    many, few = random.normal(size=(2, 600))
    columns = {"many": many, "few": few, "y": np.where(is_heavy, many, few), "w": 1 + 49 * is_heavy}
    for keys, best in ({"weight": "w"}, "many"), ({"exclude": "w"}, "few"):
        samples = samples_of(columns, task="regression", **keys)
        own = Preprocessing.fit(samples)
        assert list(own.features)[score_tests(own, samples)[0].argmax()] == best


def test_the_ridge_of_ngrams_counts_a_weight_as_so_many_rows():
    random = np.random.default_rng(0)
    inputs, labels = random.random((40, 6)).round(), random.normal(size=(40, 2))
    counts = np.resize([1, 3], 40)
    # Forty more rows without weight make the two tables equally long.
    padded = sparse.csr_array(np.tile(inputs, (2, 1))), np.tile(labels, (2, 1))
    found = _ridge(*padded, np.append(counts, np.zeros(40)))
    expected = _ridge(sparse.csr_array(inputs.repeat(counts, 0)), labels.repeat(counts, 0), None)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_ngram_scores_follow_the_rows_that_weigh_most():
    table = with_notes(300)
    labels, is_heavy = (table["outcome"] == "relapse").to_numpy(), np.arange(300) % 3 == 0
    texts, given = pa.chunked_array([list(table["note"])]), labels == is_heavy
    weighted, plain = (
        fit_ngrams(texts, Outcome(given, None, weights), BINARY, np.arange(300))[1][:, 0]
        for weights in (1 + 19 * is_heavy, None)
    )
    assert roc_auc_score(labels, plain) < 0.3 < 0.7 < roc_auc_score(labels, weighted)


NETWORKS = {"linear": {"kind": "linear"}, "tabm": {"kind": "tabm", "heads": 2, "width": 8}}
DATASET = """
    import torch
    def build(spec):
        return nn.Linear(1, spec.n_outputs)
    def dataset(rows, spec):
        assert "w" not in rows
        return torch.tensor(rows[["a"]].to_numpy()).float()
"""
OWN_LOSS = """
    def build_loss(spec):
        return {}
"""
OWN_STEP = """
    def training_step(model, batch, sample_weight):
        return (sample_weight * nn.{}(reduction="none")(model(batch[0]), batch[1])).mean()
"""


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("rule", ["none", "balanced"])
@pytest.mark.parametrize("kind", [*NETWORKS, "dataset"])
def test_a_network_stops_on_the_weighted_loss(task, rule, kind):
    bench, own = weighted_bench(task), users(DATASET)
    model = NETWORKS.get(kind, own | {"dataset": own["build"].replace("build", "dataset")})
    trained = bench.fit(model, class_weight=rule, max_epochs=2)
    (_, y, w), (_, labels, weights) = arrays(bench), arrays(bench, "validation")
    if rule == "balanced":
        weights = weights / np.bincount(y.astype(int), w)[labels.astype(int)]
    expected = log_loss(labels, bench.predict(), sample_weight=weights)
    assert trained.run.best_score == pytest.approx(expected, 1e-5)


def test_a_network_monitors_a_weighted_metric():
    bench = weighted_bench()
    trained = bench.fit(NETWORKS["linear"], monitor="roc_auc")
    _, labels, weights = arrays(bench, "validation")
    expected = roc_auc_score(labels, bench.predict(), sample_weight=weights)
    assert trained.run.best_score == pytest.approx(expected)


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("kind", NETWORKS)
def test_the_mean_of_small_batches_losses_is_the_whole_weighted_loss(task, kind):
    train = weighted_bench(task).prepared["train"]
    settings = Train(batch_size=2, class_weight="balanced" if train.task.has_classes else "none")
    model = of_its_kind(NETWORKS[kind] | ({"dropout": 0} if kind == "tabm" else {}))
    start = begin(model.with_defaults(settings), 0, train, torch.device("cpu"))
    batches = list(start.batches(torch.Generator()))
    inputs, *labels = map(torch.cat, zip(*batches, strict=True))
    assert sorted(labels[1]) == pytest.approx(sorted(train.outcome.scaled_weights))
    whole = start.loss.of_each_head if kind == "tabm" else start.loss
    with torch.no_grad():
        expected = torch.div(*whole(start.training.model(inputs), *labels))
        found = np.mean([torch.div(*start.forward(batch)) for batch in batches])
    assert found == pytest.approx(float(expected), 1e-5)


def test_a_linear_network_finds_the_weighted_logistic_regression():
    bench = weighted_bench()
    bench.prepared["validation"] = bench.prepared["train"]  # So that it doesn't stop early.
    bench.fit(NETWORKS["linear"], batch_size=100, max_epochs=200, lr=0.1, schedule="cosine")
    expected = LogisticRegression(C=1e9).fit(*arrays(bench)).predict_proba(arrays(bench)[0])[:, 1]
    found = bench.predict(bench.samples["train"].table)[:, 0]
    np.testing.assert_allclose(found, expected, atol=0.02)


@pytest.mark.parametrize(
    ("task", "code"),
    [
        ("binary", OWN_LOSS.format("nn.BCEWithLogitsLoss()")),
        ("regression", OWN_LOSS.format("lambda outputs, y: (outputs - y).square().sum(dim=1)")),
        ("binary", OWN_STEP.format("BCEWithLogitsLoss")),
        ("multiclass", OWN_STEP.format("CrossEntropyLoss")),
    ],
)
def test_a_users_loss_or_step_is_weighted_as_the_usual_one(task, code):
    bench = weighted_bench(task)
    usual, own = (bench.fit(users(LINE, its)).predict(bench.validation.table) for its in ("", code))
    np.testing.assert_allclose(own.values, usual.values, rtol=1e-4)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (OWN_LOSS.format("nn.functional.mse_loss"), "Return one value per target"),
        ("def training_step(model, batch): ...", r"training_step\(model, batch, sample_weight\)"),
    ],
)
def test_a_loss_or_step_that_weights_cannot_reach_is_refused(code, message):
    with pytest.raises(HeldoutError, match=message):
        weighted_bench().fit(users(LINE, code))


IMPORTS = """
from catboost import CatBoostClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import *
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

line = LogisticRegression()
cat = CatBoostClassifier(iterations=5, verbose=0)
same = StandardScaler(with_mean=False, with_std=False)
piped = make_pipeline(SimpleImputer(), same, line)
"""
PLAIN = LogisticRegression()
CAT = {"iterations": 5, "verbose": 0, "random_seed": 0, "thread_count": 1}
SCORED = {"Cs": 4, "scoring": "neg_log_loss", "l1_ratios": (0,), "use_legacy_attributes": False}


def estimator(code):
    Path("own.py").write_text(f"{IMPORTS}\ndef make():\n    return {code}\n")
    return {"kind": "sklearn", "estimator": "own.py:make"}


@pytest.mark.parametrize(
    ("code", "direct"),
    [
        ("line", LogisticRegression()),
        ("piped", LogisticRegression()),
        ("make_pipeline(make_column_transformer((same, slice(9))), piped)", LogisticRegression()),
        ("VotingClassifier([('one', piped)], voting='soft')", LogisticRegression()),
        ("make_pipeline(same, cat)", catboost.CatBoostClassifier(**CAT)),
        ("make_pipeline(same, AdaBoostClassifier())", AdaBoostClassifier(random_state=0)),
        ("CalibratedClassifierCV(piped)", CalibratedClassifierCV(LogisticRegression())),
        ("StackingClassifier([('a', piped)], line)", StackingClassifier([("a", PLAIN)], PLAIN)),
        (f"LogisticRegressionCV(**{SCORED})", LogisticRegressionCV(**SCORED)),
    ],
)
def test_an_estimator_predicts_as_if_it_was_given_the_weights_directly(code, direct):
    bench = weighted_bench()
    bench.fit(estimator(code))
    (x, y, w), new = arrays(bench), arrays(bench, "validation")[0]
    expected = direct.fit(x.astype(float), y, sample_weight=w).predict_proba(new.astype(float))
    np.testing.assert_allclose(bench.predict(), expected[:, 1:], atol=1e-4)


@pytest.mark.parametrize("scoring", [None, "roc_auc"])
def test_a_search_scores_its_own_folds_with_the_weights(scoring):
    bench = weighted_bench()
    code = f"GridSearchCV(piped, {{'logisticregression__C': [1]}}, scoring={scoring!r})"
    (search,) = bench.fit(estimator(code)).estimators
    (x, y, w), scores = arrays(bench), []
    for own, rest in StratifiedKFold().split(x, y):
        line = LogisticRegression().fit(x[own].astype(float), y[own], w[own])
        auc = roc_auc_score(y[rest], line.decision_function(x[rest]), sample_weight=w[rest])
        scores.append(auc if scoring else line.score(x[rest], y[rest], w[rest]))
    assert search.best_score_ == pytest.approx(np.mean(scores), 1e-5)
    assert bench.predict()[:, 0] == pytest.approx(
        search.predict_proba(arrays(bench, "validation")[0].astype(float))[:, 1]
    )


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("KNeighborsClassifier()", "KNeighborsClassifier.fit has no parameter sample_weight"),
        ("make_pipeline(same, KNeighborsClassifier())", "KNeighborsClassifier.fit has no"),
        ("CalibratedClassifierCV(KNeighborsClassifier())", "KNeighborsClassifier.fit has no"),
        ("GridSearchCV(piped, {'logisticregression': [KNeighborsClassifier()]})", "KNeighbors"),
        ("make_pipeline(SelectKBest(k=2), line)", "SelectKBest.fit has no"),
        ("make_pipeline(make_column_transformer((TargetEncoder(), [0])), line)", "TargetEncoder"),
        ("CalibratedClassifierCV(cat)", "can't route weights to CatBoostClassifier"),
        ("CalibratedClassifierCV(make_pipeline(AdaBoostClassifier()))", "route weights to AdaB"),
        ("GridSearchCV(line, {}, scoring=lambda *_: 0)", "scoring of GridSearchCV"),
        ("GridSearchCV(line, {}, scoring=make_scorer(lambda y, p: 0))", "scoring of GridSearchCV"),
    ],
)
def test_a_part_that_would_learn_without_the_weights_is_refused_by_name(code, message):
    with pytest.raises(HeldoutError, match=f"own.py:make .*data.weight is set.*{message}"):
        weighted_bench().fit(estimator(code))

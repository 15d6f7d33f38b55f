"""Free text as n-grams, for every kind of model and task."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import r2_score, roc_auc_score

from heldout.config.file import load_config
from heldout.core.outcome import Outcome
from heldout.core.task import task_for
from heldout.ensemble.predictor import Fit, Loader
from heldout.errors import HeldoutError
from heldout.features.ngrams import fit_ngrams, ngram_scores
from heldout.features.preprocessing import Derived, Ngrams, Preprocessing
from heldout.models.glm.kind import Glm
from heldout.models.learner import FitContext
from heldout.models.members import train_member
from heldout.models.prepared import Prepared
from heldout.models.training_rows import TrainingRows, save_training_rows
from heldout.splits.methods import make_split
from heldout.storage.layout import MemberFolder
from tests.support.encoders import FILLERS, with_notes
from tests.support.members import TARGETS
from tests.support.samples import samples_of
from tests.support.studies import followed

BINARY = task_for("binary", classes=("no", "yes"))
TABLE = with_notes(120)
LABELS = (TABLE["outcome"] == "relapse").to_numpy(float)


def column(texts):
    return pa.chunked_array([list(texts)], pa.string())


def fitted(texts, labels=LABELS, groups=None):
    groups = np.arange(len(labels)) if groups is None else groups
    return fit_ngrams(column(texts), Outcome(labels), BINARY, groups)


def test_the_score_is_linear_in_scikit_learns_tf_idf():
    texts = [f"{note}! Très BIEN" if row % 3 else note for row, note in enumerate(TABLE["note"])]
    ngrams, new = fitted(texts)[0], [*with_notes(9, seed=1)["note"], "unheard of"]
    how = {"min_df": 5, "sublinear_tf": True}
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", **how).fit(texts)
    pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **how).fit(texts)
    inputs = sparse.hstack([words.transform(new), pieces.transform(new)]) / math.sqrt(2)
    weights = np.frombuffer(ngrams.weights, "<f4")
    stored = Ngrams.model_validate(ngrams.model_dump(mode="json"))
    np.testing.assert_allclose(
        ngram_scores(stored, column(new))[:, 0], weights[0] + inputs @ weights[1:], atol=1e-6
    )


@pytest.mark.parametrize("seed", range(3))
def test_no_stored_term_is_from_fewer_than_five_rows(seed):
    random = np.random.default_rng(seed)
    words = ["".join(random.choice(list("abcdefgh"), 6)) for _ in range(150)]
    texts = [" ".join(random.choice(words, 5)) for _ in LABELS]
    texts[:4] = ["zelinsky " * 50] * 4
    ngrams = fitted(texts)[0]
    terms = [*ngrams.words.split("\n"), *ngrams.pieces.split("\n")]
    rows = Counter(term for term in set(terms) for text in texts if term in f" {text} ")
    assert len(terms) > 100
    assert min(rows[term] for term in terms) >= 5


def test_a_training_rows_score_holds_no_trace_of_its_groups_labels():
    random, groups = np.random.default_rng(0), np.arange(600) // 6
    labels = random.integers(0, 2, 100)[groups].astype(float)
    habits = [" ".join(f"w{n}" for n in random.choice(200, 20)) for _ in range(100)]
    texts = [f"{habits[group]} {' '.join(random.choice(FILLERS, 6))}" for group in groups]
    ngrams, scores = fitted(texts, labels, groups)
    assert roc_auc_score(labels, ngram_scores(ngrams, column(texts))) > 0.95
    assert 0.35 < roc_auc_score(labels, scores) < 0.65


@pytest.mark.parametrize(
    ("good", "bad"),
    [("質量很好", "完全不行"), ("отлично", "ужасно"), ("बहुत अच्छा", "खराब"), ("👍", "👎")],
)
def test_other_scripts_and_blank_and_very_long_cells_work(good, bad):
    texts = [f"{row}{bad if label else good}{row % 7}" for row, label in enumerate(LABELS)]
    texts[:2] = None, texts[1] + " x" * 1_000_000
    ngrams, scores = fitted(texts)
    assert roc_auc_score(LABELS[2:], scores[2:]) == 1
    low, blank, high = ngram_scores(ngrams, column([good, None, bad]))[:, 0]
    assert low < blank < high


@pytest.mark.parametrize(
    "texts", [[None] * 120, ["same"] * 120, [chr(0x4E00 + n) for n in range(120)]]
)
def test_a_column_with_nothing_to_learn_scores_zero(texts):
    ngrams, scores = fitted(texts)
    np.testing.assert_allclose(
        [*scores, *ngram_scores(ngrams, column(["new", None]))], 0, atol=1e-6
    )


@pytest.mark.parametrize(
    ("task", "model"),
    [
        *((task, {"kind": "glm"}) for task in TARGETS),
        ("binary", {"kind": "lightgbm", "rounds": 20, "learning_rate": 0.3}),
        ("binary", {"kind": "linear", "train": {"max_epochs": 20, "batch_size": 32, "lr": 0.1}}),
        ("regression", {"kind": "sklearn", "estimator": "sklearn.svm.SVR", "inputs": "table"}),
    ],
)
def test_a_stored_fit_has_learned_the_text(tmp_path, monkeypatch, task, model):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("heldout.models.training_rows._PART_ROWS", 100)
    table = followed(with_notes()).assign(tenth=lambda its: its["cost"].where(its.index % 4 > 0))
    data = TARGETS[task] | {"id": "id", "text": ["note"], "features": []}
    config = load_config(
        {"data": {"path": "t", **data}, "models": {"m": model | {"text": "ngrams"}}}
    )
    samples, learner, member = samples_of(table, **data), config.model("m"), MemberFolder(tmp_path)
    samples.save(Path("samples.parquet"), {})
    make_split(samples, config.split).save(Path("split.parquet"), {})
    save_training_rows(*map(Path, ["rows.parquet", "samples.parquet", "split.parquet"]), None)
    context = FitContext(0, 1, member.progress, "", math.inf)
    train_member(
        learner, config.design("m", 0), TrainingRows(Path("rows.parquet")), member, context, dict
    )

    fit = Fit(
        kind=learner.kind, weights=learner.stored["weights"], preprocessing="preprocessing.json"
    )
    again = fit.predict(samples.table, Loader(tmp_path)).to_table(samples.ids).to_pandas()
    held_out = pd.read_parquet(member.out_of_fold)
    pd.testing.assert_frame_equal(held_out[["sample_id"]].merge(again), held_out)
    first = again.filter(regex="^(prob|pred|risk)").iloc[:, 0]
    assert abs(spearmanr(first, table["cost"]).statistic) > 0.6


@pytest.mark.parametrize(
    ("data", "keys", "message"),
    [
        ({}, {"kind": "glm", "text": "N-grams"}, "data.text lists no column"),
        ({"images": ["x"]}, {"kind": "glm", "images": "ngrams"}, "ngrams are for text"),
        ({}, {"kind": "finetune", "encoder": "e"}, "needs a column in data.text or data.images"),
        ({"text": ["x"]}, {"kind": "finetune", "encoder": "e", "text": "e"}, "Keep only `encoder`"),
    ],
)
def test_keys_that_have_no_use_are_refused(data, keys, message):
    with pytest.raises(HeldoutError, match=message):
        load_config({"data": {"path": "t", **TARGETS["binary"], **data}, "models": {"m": keys}})


def test_a_learning_rate_for_new_networks_never_reaches_a_pretrained_one():
    data, tuned = (
        {"path": "t", "text": ["x"], **TARGETS["binary"]},
        {"kind": "finetune", "encoder": "e"},
    )
    with pytest.raises(HeldoutError, match=r"train.lr is 0.003, which would wipe out"):
        load_config({"data": data, "models": {"m": tuned}, "train": {"lr": 0.003}})
    config = load_config({"data": data, "models": {"m": tuned}, "train": {"lr": 2e-5}})
    assert (config.model("m").train.lr, config.model("m").train.schedule) == (2e-5, "warmup")


@pytest.mark.parametrize(("size", "is_kept"), [(6, False), (40, True)])
def test_a_term_of_one_patient_is_not_stored_and_one_of_a_site_is(size, is_kept):
    texts = [f"{note} {'zelinsky' * (row < 6)}" for row, note in enumerate(TABLE["note"])]
    ngrams = fitted(texts, groups=np.arange(120) // size)[0]
    assert ("zelinsky" in ngrams.words.split("\n")) == is_kept


def test_an_embedding_of_noise_does_not_drown_a_glms_other_columns():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(400, 201))).add_prefix("e").rename(columns={"e0": "x"})
    samples = samples_of(table.assign(y=table["x"]), target="y", task="regression")
    train, new = (samples.where(np.arange(400) // 100 == part) for part in (0, 1))
    plain = Preprocessing.fit(train)
    embedding = Derived(by="encoder", features={n: plain.features[n] for n in table.columns[1:]})
    prepared = Prepared.of(train, plain.model_copy(update={"derived": {"note": embedding}}))
    fit = Glm(kind="glm").fit(prepared, None, FitContext(0, 1, Path(), "", math.inf))
    assert r2_score(new.outcome.values, fit.predict(new.table).values) > 0.99

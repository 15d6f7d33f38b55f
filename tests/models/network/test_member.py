import math
import textwrap
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.metrics import log_loss, r2_score, roc_auc_score
from sksurv.metrics import concordance_index_censored

from tests.support.members import TARGETS, Bench
from tests.support.studies import patients

NETWORKS = {
    "linear": {"kind": "linear"},
    "mlp": {"kind": "mlp", "hidden": [16]},
    "embedded mlp": {"kind": "mlp", "hidden": [16], "embeddings": "piecewise"},
    "tabm": {"kind": "tabm", "heads": 3, "width": 16},
    "plain tabm": {"kind": "tabm", "heads": 3, "width": 16, "embeddings": "none"},
}
LINE = "def build(spec):\n    return nn.Linear(spec.n_features, spec.n_outputs)\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)  # So that the path is restored.


def users(*code, **keys):
    parts = ["import torch\nfrom torch import nn\n", *map(textwrap.dedent, code)]
    Path("mine.py").write_text("\n".join(parts))
    return {"kind": "torch", "build": "mine.py:build", **keys}


def skill(task, outcome, values):
    """Above 0.3 or so, a model has learned."""
    labels = outcome.values
    if task == "binary":
        return 2 * roc_auc_score(labels, values) - 1
    if task == "multiclass":
        return 1.5 * (values.argmax(axis=1) == labels).mean() - 0.5
    if task == "survival":
        return 2 * concordance_index_censored(outcome.had_event, labels, values[:, 0])[0] - 1
    columns = zip(labels.reshape(len(labels), -1).T, values.T, strict=True)
    return min(r2_score(y[~np.isnan(y)], p[~np.isnan(y)]) for y, p in columns)


@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_learns_each_task_and_predicts_a_row_alone_alike(name, task):
    bench = Bench(task)
    bench.fit(NETWORKS[name])
    values = bench.predict()
    assert skill(task, bench.validation.outcome, values) > 0.4
    np.testing.assert_allclose(bench.predict(bench.validation.table[7:8]), values[7:8], rtol=1e-12)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("name", ["mlp", "tabm"])
def test_predictions_come_from_the_best_epoch(name, task):
    bench = Bench(task)
    trained = bench.fit(NETWORKS[name], lr=0.1, max_epochs=40, patience=4)
    losses = [epoch.validation_loss for epoch in trained.history]
    assert trained.run.best_epoch == np.argmin(losses) + 1 == trained.run.stopped_epoch - 4
    assert log_loss(bench.validation.outcome.values, bench.predict()) == pytest.approx(
        min(losses), 1e-5
    )


def test_a_monitored_metric_is_maximised():
    bench = Bench()
    trained = bench.fit(NETWORKS["mlp"], monitor="roc_auc")
    best = max(epoch.score for epoch in trained.history)
    assert roc_auc_score(bench.validation.outcome.values, bench.predict()) == pytest.approx(best)


def test_a_seed_decides_a_member():
    bench, found = Bench(), []
    for seed in (1, 2, 1):
        bench.fit(NETWORKS["mlp"], seed)
        found.append(bench.predict())
    assert np.array_equal(found[0], found[2])
    assert not np.allclose(found[0], found[1])


@pytest.mark.parametrize(
    ("task", "rule", "weights"),
    [
        ("binary", {"Relapse": 4}, [1, 4]),
        ("multiclass", {"mid": 3}, [1, 1, 3]),
        ("multiclass", "balanced", None),
    ],
)
def test_class_weights_give_the_weighted_mean_loss(task, rule, weights):
    bench = Bench(task)
    trained = bench.fit(NETWORKS["tabm"], class_weight=rule)
    labels = bench.validation.outcome.values.astype(int)
    weights = np.array(
        weights or 1 / np.bincount(bench.samples["train"].outcome.values.astype(int))
    )
    expected = log_loss(labels, bench.predict(), sample_weight=weights[labels])
    assert trained.run.best_score == pytest.approx(expected, 1e-5)


def test_a_class_weight_for_no_class_is_an_error():
    with pytest.raises(ValueError, match="names 'sick', and the classes are 'well', 'relapse'"):
        Bench().fit(NETWORKS["linear"], class_weight={"sick": 2})


def test_the_cosine_schedule():
    history = Bench().fit(NETWORKS["linear"], schedule="cosine").history
    expected = [0.01 * (1 + math.cos(math.pi * epoch / 8)) / 2 for epoch in range(8)]
    assert [epoch.lr for epoch in history] == pytest.approx(expected)


def test_a_plateau_halves_the_rate_after_four_bad_epochs():
    history = Bench().fit(NETWORKS["mlp"], lr=0.2, schedule="plateau", max_epochs=30).history
    best, bad, rate = math.inf, 0, 0.2
    for epoch in history:
        assert epoch.lr == rate
        best, bad = (epoch.score, 0) if epoch.score < best else (best, bad + 1)
        rate, bad = (rate / 2, 0) if bad == 4 else (rate, bad)
    assert rate < 0.2


def test_weight_decay_shrinks_the_weights():
    bench = Bench()
    free, decayed = (bench.fit(NETWORKS["linear"], weight_decay=w) for w in (0, 10))
    assert decayed.checkpoint.state["weight"].norm() < free.checkpoint.state["weight"].norm() / 2


def test_hooks_supply_the_loss_the_optimizer_and_the_scheduler_and_clipping_holds():
    hooks = """
        def build_loss(spec):
            return lambda outputs, targets: 1000 * (outputs - targets).abs()
        def build_optimizer(model, train):
            nn.init.zeros_(model.weight), nn.init.zeros_(model.bias)
            return torch.optim.SGD(model.parameters(), lr=train.lr)
        def build_scheduler(optimizer, train):
            return torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
    """
    bench = Bench("regression")
    trained = bench.fit(users(LINE, hooks), batch_size=400, max_epochs=2, clip_grad_norm=1)
    assert [epoch.lr for epoch in trained.history] == [0.01, 0.005]
    weights = torch.cat([value.flatten() for value in trained.checkpoint.state.values()])
    assert weights.norm() == pytest.approx(0.015, 0.01)
    errors = np.abs(bench.predict()[:, 0] - bench.validation.outcome.values)
    assert trained.run.best_score == pytest.approx(
        1000 * errors.mean() / bench.samples["train"].outcome.values.std(), 1e-4
    )


def test_the_spec_says_what_each_input_is():
    bench = Bench("multiclass")
    spec = bench.fit(users(LINE)).checkpoint.blueprint.spec
    assert (spec.n_features, spec.n_outputs, spec.classes) == (6, 3, ("high", "low", "mid"))
    assert [(column.column, column.kind, column.name) for column in spec.columns] == [
        ("a", "numeric", None),
        ("b", "numeric", None),
        ("b", "missing", None),
        *(("colour", "category", level) for level in ("blue", "green", "red")),
    ]
    is_red = np.array(bench.samples["train"].table["colour"]) == "red"
    assert np.array_equal(bench.prepared["train"].inputs.unpack()[:, 5], is_red)


@pytest.mark.parametrize(
    ("body", "keys", "message"),
    [
        ("nn.Linear(spec.n_features, 2)", {}, r"shape \(32, 2\) for 32 rows.* shape \(32, 1\)"),
        ("nn.GRU(spec.n_features, 1)", {}, "returned a tuple"),
        ("None", {}, "returned a NoneType"),
        ("nn.AdaptiveAvgPool1d(1)", {}, "no parameter to train"),
        ("None", {"params": {"depth": 2}}, "unexpected keyword argument 'depth'"),
        ("None", {"build": "mine.py:biuld"}, "Did you mean 'build'"),
    ],
)
def test_a_wrong_network_is_refused_before_the_first_epoch(body, keys, message):
    with pytest.raises(ValueError, match=message):
        Bench().fit(users(f"def build(spec):\n    return {body}\n", **keys))


def test_lazy_layers_float32_constants_and_random_attributes_survive_the_checkpoint(caplog):
    code = """
        class build(nn.Module):
            def __init__(self, spec):
                super().__init__()
                self.projection, self.head = torch.randn(spec.n_features, 9), nn.LazyLinear(1)
            def forward(self, inputs):
                return self.head(inputs @ self.projection)
    """
    bench = Bench()
    trained = bench.fit(users(code))
    assert log_loss(bench.validation.outcome.values, bench.predict()) == pytest.approx(
        trained.run.best_score, 1e-5
    )
    assert not caplog.messages


@pytest.mark.parametrize(
    ("part", "hidden"),
    [
        ("nn.RMSNorm(9)", "self.part(1e-4 * hidden)"),
        ("nn.Parameter(torch.randn(9, dtype=torch.cfloat))", "(hidden * self.part + 1).abs()"),
    ],
    ids=["an epsilon that follows the type", "complex weights"],
)
def test_the_network_that_predicts_is_the_one_that_trained(part, hidden):
    code = f"""
        class build(nn.Module):
            def __init__(self, spec):
                super().__init__()
                self.first, self.head = nn.Linear(spec.n_features, 9), nn.Linear(9, 1)
                self.part = {part}
            def forward(self, inputs):
                hidden = self.first(inputs)
                return self.head({hidden})
    """
    bench = Bench()
    trained = bench.fit(users(code))
    assert log_loss(bench.validation.outcome.values, bench.predict()) == pytest.approx(
        trained.run.best_score, 1e-5
    )


def test_state_outside_the_checkpoint_gets_a_warning(caplog):
    code = """
        class build(nn.Linear):
            def __init__(self, spec):
                super().__init__(spec.n_features, 1)
                self.steps = 0
            def forward(self, inputs):
                self.steps += self.training
                return super().forward(inputs) + self.steps / 100
    """
    Bench().fit(users(code))
    assert "another validation loss" in caplog.text


WORDS = """
    class Bag:
        def __init__(self, ids):
            self.ids = ids
        def to(self, device):
            return Bag(self.ids.to(device))
    def fit_dataset(rows, spec):
        assert list(rows) == ["sample_id", "note"]
        return {"words": sorted(set(rows["note"]))}
    def notes(rows, spec):
        words = spec.fitted["words"]
        return [words.index(note) if note in words else len(words) for note in rows["note"]]
    def collate(items):
        return {"bags": [Bag(torch.tensor(items))]}
    class build(nn.Embedding):
        def __init__(self, spec):
            super().__init__(len(spec.fitted["words"]) + 1, 1)
        def forward(self, batch):
            return super().forward(batch["bags"][0].ids)
"""


def noted():
    table = patients(600)
    table["note"] = np.where(table["outcome"] == "well", "Not  ill", "not ill")
    table.loc[599, "note"] = "NA"
    return Bench(table=table, features=[], text=["note"])


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("workers", [0, 1])
def test_a_dataset_gets_text_as_written_and_fits_on_training_rows_only(workers):
    bench = noted()
    trained = bench.fit(
        users(WORDS, dataset="mine.py:notes", workers=workers), lr=0.3, max_epochs=2
    )
    assert trained.checkpoint.blueprint.spec.fitted == {"words": ["Not  ill", "not ill"]}
    assert np.array_equal(bench.predict()[:-1, 0] > 0.5, bench.validation.outcome.values[:-1] == 1)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def notes(rows, spec):\n    return [0] * 5", "returned 5 items for 400 rows"),
        ("def fit_dataset(rows, spec):\n    return {1, 2}", "can't be stored"),
    ],
)
def test_a_wrong_dataset_is_refused(code, message):
    with pytest.raises(ValueError, match=message):
        noted().fit(users(WORDS, code, dataset="mine.py:notes"))


def test_a_table_without_features_is_an_error_for_other_models():
    with pytest.raises(ValueError, match="no column to learn from"):
        noted().fit(NETWORKS["mlp"])


@pytest.mark.cuda
@pytest.mark.parametrize("task", TARGETS)
@pytest.mark.parametrize("name", ["mlp", "tabm"])
def test_a_member_trained_on_a_gpu_predicts_alike_on_a_cpu(name, task):
    bench = Bench(task)
    assert bench.fit(NETWORKS[name], device="cuda").run.device == "cuda"
    np.testing.assert_allclose(bench.predict(device="cuda"), bench.predict(), rtol=1e-5)
    assert skill(task, bench.validation.outcome, bench.predict()) > 0.4


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_table_that_stays_packed_trains_the_same_weights(task, monkeypatch):
    bench, model = Bench(task), {"kind": "mlp", "hidden": [8]}
    unpacked = bench.fit(model, batch_size=57)
    monkeypatch.setattr("heldout.training.devices._CPU_ROOM", 0)
    packed = bench.fit(model, batch_size=57)
    assert packed.history == unpacked.history
    torch.testing.assert_close(packed.checkpoint.state, unpacked.checkpoint.state, rtol=0, atol=0)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from sklearn.metrics import brier_score_loss, mean_squared_error

from heldout.config.select import Select
from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.ensemble.selection import choose
from heldout.ensemble.weights import PENALTY, stacked_weights
from tests.support.predictions import REGRESSION, TASKS, from_logits, predicted

LOSSES = {
    "binary": lambda y, p: brier_score_loss(y, p[:, 0].clip(0, 1), labels=[0, 1]),
    "multiclass": lambda y, p: np.square(p - np.eye(3)[y.astype(int)]).sum(axis=1).mean(),
    "regression": mean_squared_error,
}
seeded = settings(max_examples=20, deadline=None, derandomize=True, database=None)


def drawn(kind, seed, rows=150, count=4):
    """Return labels, and models whose errors differ in size."""
    random = np.random.default_rng(seed)
    if kind == "regression":
        labels = random.normal(size=rows)
        signal = labels[:, None]
    else:
        labels = 1.0 * random.integers(0, len(TASKS[kind].classes), rows)
        signal = 2 * labels[:, None] - 1 if kind == "binary" else np.eye(3)[labels.astype(int)]
    return labels, {
        f"m{n}": from_logits(signal + random.normal(0, 0.5 * 2**n, signal.shape), TASKS[kind])
        for n in range(count)
    }


def by_a_general_solver(kind, targets):
    """Minimise the stated objective. `targets` has labels and each model's values for each."""
    loss, count = LOSSES[kind], len(targets[0][1])

    def objective(weights):
        total = PENALTY * np.square(weights - 1 / count).sum()
        for labels, values in targets:
            best = min(loss(labels, its) for its in values)
            total += len(labels) * loss(labels, np.tensordot(weights, values, 1)) / best
        return total / 100

    return minimize(
        objective,
        np.full(count, 1 / count),
        bounds=[(0, 1)] * count,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
        tol=1e-12,
    ).x


@pytest.mark.parametrize("kind", TASKS)
@pytest.mark.parametrize("seed", range(2))
def test_the_weights_are_those_of_a_general_solver(kind, seed):
    labels, models = drawn(kind, seed)
    select = Select(metric=TASKS[kind].headline, weights="stacked")
    selection = choose(select, models, Outcome(labels), Outcome(labels))
    expected = by_a_general_solver(kind, [(labels, [m.values for m in models.values()])])
    assert list(selection.weights.values()) == pytest.approx(expected, abs=1e-4)
    assert selection.evidence["weights"]["rule"] == "stacked"


@pytest.mark.parametrize("kind", ["binary", "regression"])
def test_several_targets_count_their_labelled_rows_in_their_own_units(kind):
    (first, a), (second, b) = drawn(kind, 0), drawn(kind, 1)
    scale, known = 1000 if kind == "regression" else 1, np.arange(150) % 3 > 0
    b = dict(zip(b, [scale * m.values for m in reversed(b.values())], strict=True))
    task = task_for(kind, targets=dict.fromkeys(["a", "b", "blank"], TASKS[kind]))
    labels = np.column_stack([first, np.where(known, scale * second, np.nan), first * np.nan])
    models = {n: Predictions(task, np.hstack([a[n].values, b[n], b[n]])) for n in a}
    targets = [
        (first, [m.values for m in a.values()]),
        (scale * second[known], [values[known] for values in b.values()]),
    ]
    found = list(stacked_weights(models, Outcome(labels)).values())
    assert found == pytest.approx(by_a_general_solver(kind, targets), abs=1e-4)


def test_the_same_evidence_on_fewer_rows_stays_nearer_to_equal_weights():
    labels, models = drawn("binary", 0, rows=30, count=2)

    def lead(copies):
        rows = np.tile(np.arange(30), copies)
        return stacked_weights({n: m.take(rows) for n, m in models.items()}, Outcome(labels[rows]))[
            "m0"
        ]

    assert 0.5 < lead(1) < lead(3) < lead(100)


@pytest.mark.parametrize(
    ("offsets", "expected"),
    [([0], [1]), ([0, 0], [0.5, 0.5]), ([0, 1], [1, 0]), ([1, 1, 1e12], [0.5, 0.5, 0])],
    ids=["alone", "all perfect", "one perfect", "twins and a wild one"],
)
def test_degenerate_models(offsets, expected):
    labels = np.arange(10.0)
    models = {f"m{n}": predicted(labels + off, REGRESSION) for n, off in enumerate(offsets)}
    assert list(stacked_weights(models, Outcome(labels)).values()) == pytest.approx(
        expected, abs=1e-6
    )


@seeded
@given(st.sampled_from(list(TASKS)), st.integers(0, 99), st.integers(2, 60), st.integers(1, 6))
def test_the_mix_is_no_worse_than_equal_weights_whatever_the_order(kind, seed, rows, count):
    labels, models = drawn(kind, seed, rows, count)
    weights = stacked_weights(models, Outcome(labels))
    assert weights == stacked_weights(dict(reversed(models.items())), Outcome(labels))
    assert min(weights.values()) >= 0
    assert sum(weights.values()) == pytest.approx(1)
    mixed = sum(weights[name] * model.values for name, model in models.items())
    equal = np.mean([model.values for model in models.values()], axis=0)
    assert LOSSES[kind](labels, mixed) <= LOSSES[kind](labels, equal) + 1e-12


@seeded
@given(st.integers(0, 99), st.integers(-9, 9))
def test_the_unit_of_the_target_changes_no_weight(seed, power):
    labels, models = drawn("regression", seed)
    scaled = {n: predicted(m.values * 10.0**power, REGRESSION) for n, m in models.items()}
    expected = stacked_weights(models, Outcome(labels))
    assert stacked_weights(scaled, Outcome(labels * 10.0**power)) == pytest.approx(
        expected, abs=1e-9
    )

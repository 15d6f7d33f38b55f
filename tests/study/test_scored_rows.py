"""Each table carries its rows' true identity in its index, which heldout never sees."""

import numpy as np
import pandas as pd
import pytest

from heldout.study.scored_rows import Rows
from tests.support.samples import samples_of
from tests.support.studies import patients

FEATURES = ["a", "b", "colour"]


def cohort(seed=0, prefix="p", rows=240):
    table = patients(rows, seed, prefix).rename(columns={"outcome": "y"})
    return table.set_index(table.index + 10_000 * seed)[["id", *FEATURES, "part", "y"]]


def answers(seed=0, prefix="p"):
    """Few different rows, so that each has many twins."""
    table = cohort(seed, prefix)
    return table.assign(a=(table["a"] > 0).astype(int), b=(table["b"] > 0).astype(int))


def hashed(table, scored, **data):
    data = {"id": "id", "positive": "relapse", "features": [*table.filter(FEATURES)]} | data
    samples = samples_of({name: table[name].tolist() for name in table}, **data)
    if not data["id"]:
        return Rows.of(samples, table.index.isin(scored))
    chosen = table.loc[table.index.intersection(scored), data["id"]].astype(str)
    return Rows.of(samples, np.isin(samples.ids.to_pylist(), chosen))


@pytest.fixture
def again(tmp_path):
    def again(earlier, later, *, is_same_set=True):
        earlier.save(path := tmp_path / "rows.parquet")
        return later.scores_again(Rows.load(path), is_same_set=is_same_set)

    return again


def with_new_ids(table):
    return table.assign(id=np.random.default_rng(3).permutation(len(table)) + 7000)


CHANGES = {
    "reformatted IDs": lambda t: (t.assign(id=t["id"].str[1:], a=t["a"] * 3, b=t["b"] + 1), {}),
    "new IDs": lambda t: (with_new_ids(t).assign(a=t["a"].round(1)), {}),
    "another ID column": lambda t: (t.assign(n=t.index[::-1] + 900, a=-t["a"]), {"id": "n"}),
    "a dropped column": lambda t: (with_new_ids(t).drop(columns="a"), {}),
    "fewer features": lambda t: (with_new_ids(t), {"features": ["colour"]}),
    "renamed columns": lambda t: (with_new_ids(t).rename(columns={"a": "u", "b": "v"}), {}),
    "more rows, reordered": lambda t: (with_new_ids(pd.concat([cohort(1), t])[::-1]), {}),
    "a renamed and recoded target": lambda t: (
        with_new_ids(t).assign(z=(t["y"] == "relapse").astype(int)).drop(columns="y"),
        {"target": "z", "positive": "1"},
    ),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("shared", [0, 1, 36])
def test_spent_rows_are_recognised(again, change, shared):
    table, keys = CHANGES[change](cohort())
    later = hashed(table, range(36 - shared, 72 - shared), **keys)
    assert again(hashed(cohort(), range(36)), later) == bool(shared)


@pytest.mark.parametrize("is_same_set", [True, False])
@pytest.mark.parametrize("seed", range(1, 6))
def test_a_new_cohort_is_new(again, seed, is_same_set):
    def coarse(table):
        return table.assign(a=table["a"].round(1), b=table["b"].round(1), c=table["a"].round(1) * 2)

    for shape in (pd.DataFrame, coarse):
        old, new = shape(cohort()), shape(cohort(seed, "x"))
        later = hashed(new, new.index)
        assert not again(hashed(old, old.index[::2]), later, is_same_set=is_same_set)


def test_some_spent_rows_among_new_ones_are_found(again):
    mixed = with_new_ids(pd.concat([cohort()[:3], cohort(1, rows=80)]))
    assert again(hashed(cohort(), range(36)), hashed(mixed, mixed.index), is_same_set=False)


def test_rows_with_many_twins_overlap_unless_they_are_another_set(again):
    spent, table, new = hashed(answers(), range(36)), with_new_ids(answers()), answers(1, "x")
    assert again(spent, hashed(table, range(30, 66)))
    assert again(spent, hashed(table[:36], range(36)), is_same_set=False)
    assert not again(spent, hashed(new, new.index), is_same_set=False)
    assert not again(spent, hashed(answers(), range(36, 72)))


@pytest.mark.parametrize("id_column", ["id", None])
def test_another_outcome_of_the_same_rows_is_new(again, id_column):
    table = cohort().assign(z=np.random.default_rng(1).choice(["relapse", "well"], 240))
    spent = hashed(table, range(36), id=id_column)
    assert not again(spent, hashed(table, range(36), id=id_column, target="z"))


def test_without_ids_a_set_whose_every_feature_changed_is_not_known_to_differ(again):
    spent, other = hashed(cohort(), range(36), id=None), cohort(1).drop(columns="id")
    assert again(spent, hashed(other, other.index, id=None))


def test_missing_or_damaged_hashes_cannot_be_compared(tmp_path):
    (tmp_path / "damaged").write_text("x")
    assert Rows.load(tmp_path / "damaged") is Rows.load(tmp_path / "missing") is None

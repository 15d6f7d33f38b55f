import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from heldout.config.models import Columns
from heldout.reading.names import chosen_columns
from tests.support.samples import external_of, plain, samples_of

ITEMS = ["chills", "fever", "rash", "sore throat"]
TICKED = np.random.default_rng(0).random((200, 4)) < 0.4
LISTS = [[item for item, is_ticked in zip(ITEMS, row, strict=True) if is_ticked] for row in TICKED]
FEATURES = [f"x includes {item}" for item in ITEMS]
SPELLINGS = {
    "semicolons": ";".join,
    "commas": ", ".join,
    "bars, reversed, in capitals": lambda items: "|".join(items[::-1]).upper(),
    "JSON": json.dumps,
    "Python": str,
    "a set": lambda items: str(set(items)),
    "NumPy": lambda items: str(np.array(items)),
    "R": lambda items: f"c({json.dumps(items)[1:-1]})" if items else "character(0)",
    "bare brackets": lambda items: f"[{', '.join(items)}]",
}


def ticked(samples):
    return samples.table.select(FEATURES).to_pandas().to_numpy()


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_a_column_of_lists_gives_a_feature_for_each_item(spell):
    study = samples_of(plain(x=list(map(spell, LISTS))))
    assert list(study.schema.features) == FEATURES
    np.testing.assert_array_equal(ticked(study), TICKED)
    for other in SPELLINGS.values():
        np.testing.assert_array_equal(
            ticked(external_of(plain(x=list(map(other, LISTS))), study)), TICKED
        )


def test_parquets_own_lists_are_read(read):
    pd.DataFrame(plain(x=LISTS)).to_parquet("table.parquet")
    np.testing.assert_array_equal(ticked(read(path="table.parquet")), TICKED)


def test_numbered_boxes_are_no_decimal_numbers():
    cells = [",".join(str(at + 1) for at in np.flatnonzero(row)) for row in TICKED]
    table = samples_of(plain(x=cells)).table
    assert table["x includes 2"].to_pylist() == TICKED[:, 1].tolist()


def test_rare_items_are_pooled_unnamed_and_new_ones_join_them():
    study = samples_of(plain(x=[*map(";".join, LISTS[1:]), "fever;dengue"]))
    assert "dengue" not in study.schema.model_dump_json()
    later = external_of(plain(2, x=["rash;mumps", "rash"]), study)
    assert later.table["x includes (rare)"].to_pylist() == [1, 0]
    assert [finding.check for finding in later.schema.findings] == ["unseen_categories"]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["Paris, Texas", "Paris, France", "Lyon, France", "Austin, Texas"], "categorical"),
        (["Married, living together", "Single", "Widowed"], "categorical"),
        ([f"{a},{b}" for a in "ACG" for b in "ACG"], "categorical"),
        ([f"{a}, {b}" for a, b in permutations(["Lee", "Kim", "Ann"], 2)], "categorical"),
        (list(map(";".join, permutations(ITEMS))), "categorical"),
        (list(map(";".join, permutations(ITEMS, 3))), "categorical"),
        (["[1, 1, 0]", "[0, 1]", "[0, 0, 1, 1]"], "categorical"),
        (["[0, 10]", "[10, 20]", "[20, 30]"], "categorical"),
        (["1,5", "2,5", "1,25", "2", "2,1", "5,2"], "numeric"),
        (["$1,200", "$2,100", "$100", "$200", "$1,100", "$2,200"], "numeric"),
        (["March 3, 2021", "March 3, 2022", "May 5, 2021", "May 5, 2022"], "date"),
    ],
)
def test_other_cells_with_commas_are_no_lists(cells, kind):
    assert samples_of(plain(x=np.resize(cells, 200))).schema.features == {"x": kind}


def test_a_comma_within_parentheses_belongs_to_its_item():
    cells = [", ".join(items).replace(ITEMS[0], "pain (head, back)") for items in LISTS]
    assert "x includes pain (head, back)" in samples_of(plain(x=cells)).schema.features


def test_the_config_has_the_last_word():
    assert "x includes a" in samples_of(plain(x=["a;b"] * 200), lists="x").schema.features
    assert "x" in samples_of(plain(x=list(map(";".join, LISTS))), categorical="x").schema.features


def test_a_model_names_the_whole_column_or_one_item():
    assert chosen_columns(Columns(exclude=["X"]), ["age", *FEATURES], "") == {"age"}
    assert chosen_columns(Columns(features=FEATURES[:1]), ["age", *FEATURES], "") == {FEATURES[0]}

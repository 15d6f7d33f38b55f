"""An upgrade must never turn training rows into test rows. Never edit these to fit the code."""

from datetime import date, timedelta

import pandas as pd
import pytest

from heldout.config.split import Split
from tests.support.samples import split_frame

# No random numbers here, so that only heldout can move a row.
ROWS = range(60)
TABLE = {
    "id": [f"r{row * 37 % 61}" for row in ROWS],
    "x": [row * 17 % 56 for row in ROWS],  # The last four rows copy the first.
    "y": [int(row % 3 == 0) for row in ROWS],
    "amount": [row * 1.5 for row in ROWS],
    "patient": [f"p{row * 7 % 23}" for row in ROWS],
    "episode": [f"e{row // 4}" for row in ROWS],
    "day": [str(date(2024, 1, 1) + timedelta(row * 2 // 3)) for row in ROWS],
    "site": ["north", "south", "west"] * 20,
    "part": ["train", "train", "train", "test"] * 15,
    "smiles": [f"{'C' * (1 + row // 28)}C1{'C' * (1 + row % 7)}{'CNOS'[row % 4]}1" for row in ROWS],
}
BY_X = {"id": "id", "features": ["x"]}
MOLECULES = {"id": "id", "smiles": "smiles"}

CASES = {
    "random": ({}, BY_X, 0),
    "random, by row number": ({}, {"features": ["x"]}, 0),
    "random, another seed": ({"seed": 7}, BY_X, 0),
    "random, regression": ({}, BY_X | {"target": "amount", "task": "regression"}, 0),
    "random, copies apart": ({"duplicates": "independent"}, BY_X, 0),
    "group": ({"group": "patient"}, BY_X, 0),
    "repeats": ({"repeats": 3}, BY_X, 2),
    "folds": ({"folds": 4}, BY_X, 1),
    "keep": ({"keep": "earlier.csv"}, BY_X, 0),
    "time": ({"method": "time", "column": "day"}, BY_X, 0),
    "time, group": ({"method": "time", "column": "day", "group": "episode"}, BY_X, 0),
    "time, folds": ({"method": "time", "column": "day", "folds": 3}, BY_X, 1),
    "column": ({"method": "column", "column": "part"}, BY_X, 0),
    "leave_out": ({"method": "leave_out", "column": "site"}, BY_X, 1),
    "scaffold": ({"method": "scaffold"}, MOLECULES, 0),
    "scaffold, moleculenet": ({"method": "scaffold", "order": "moleculenet"}, MOLECULES, 0),
    "none": ({"method": "none"}, BY_X, 0),
}

MARKS = {"train": ".", "validation": "v", "test": "T", "unused": "-"}
# A mark per row of TABLE.
PINNED = {
    "random": "..vvTT.........v...T.v..T....v.T.T...v...T........TT...v..vv",
    "random, by row number": ".v..Tv....T.T..vv..vT...TvT...vT.......T.v.............T.v..",
    "random, another seed": "..vv......T...TTT......v....T....Tv..v.v...T.......v..TT..vv",
    "random, regression": "v......v...v.T.v...v....T.v...vT.T.TT...........Tv.T..T.v...",
    "random, copies apart": "...TT....v...Tv.......v..v.TvT...v.v...vT......T..v..T...T..",
    "group": "..T.v...T...T.v..T....v..T.v...T...T.v..T....v..T.v...T...T.",
    "repeats": "T....T....v..v.....T.....v.T........vvv.TTv.....T.vv...TT...",
    "folds": ".v....v...T.TT...TvT..Tv.v..Tv....v..vTTT.TT.T.T...T.....v..",
    "keep": "...T...T...T...T...TT...vv.T.v.v.TT.............v....v.T...T",
    "time": "..........................................vvvvvvvvvTTTTTTTTT",
    "time, group": ".......................................-vvvvvvvvvvv-TTTTTTTT",
    "time, folds": "..........................vvvvTTTTTTTTTTTTTTT---------------",
    "column": "...T...T...T.v.T..vTv..T..vTv.vT...Tv..T...T...T...T...T...T",
    "leave_out": ".T-.T.vT..Tv.Tv.T..T..T..T..T..T..T..T.vT.vT..T..T..Tv.T.-T.",
    "scaffold": ".T.Tvv...v.v.......T.......T.T.Tvv...v.v.......T.......T.T.T",
    "scaffold, moleculenet": "....TTTTTvvvv...................TTTTTvvvv...................",
    "none": "T" * 60,
}


def marks_of(case):
    split, data, number = CASES[case]
    earlier = {"sample_id": TABLE["id"][:20], "partition": TABLE["part"][:20]}
    pd.DataFrame(earlier).to_csv("earlier.csv", index=False)
    frame = split_frame(TABLE, Split(**split), number, **data).set_index("sample_id")
    ids = TABLE["id"] if "id" in data else [str(row + 1) for row in ROWS]
    return "".join(frame.loc[ids, "partition"].map(MARKS))


@pytest.mark.parametrize("case", CASES)
def test_a_seed_gives_the_same_split_in_every_release(case, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert marks_of(case) == PINNED[case]


def test_every_method_is_pinned():
    methods = Split.model_json_schema()["properties"]["method"]["enum"]
    assert {Split(**split).method for split, _, _ in CASES.values()} == set(methods)

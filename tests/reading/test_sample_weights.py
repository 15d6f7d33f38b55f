from pathlib import Path

import pytest

from heldout.config.data import Dialect
from heldout.errors import HeldoutError
from heldout.reading.new_rows import read_external, read_new_rows

STUDY = "x,w,y\n1,2.5,0\n2,10,1\n3,1,0\n"


def weights_of(samples):
    return samples.outcome.weights.tolist()


def counts_of(samples):
    return {finding.check: finding.count for finding in samples.schema.findings}


@pytest.mark.parametrize(
    ("cell", "problem"),
    [
        ("", "is no weight"),
        ("NA", "is no weight"),
        ("-1", "'-1' is negative"),
        ("inf", "'inf' is not a finite number"),
        ("heavy", "'heavy' is not a finite number"),
        ("1e200", "'1e200' is outside the range"),
        ("1e-200", "'1e-200' is outside the range"),
    ],
)
def test_a_bad_weight_is_named_by_its_cell(read, cell, problem):
    with pytest.raises(HeldoutError, match=f"table.csv, column 'w', data row 2: .*{problem}"):
        read(STUDY.replace("10", cell), weight="w")


def test_weights_that_are_all_zero_are_refused(read):
    with pytest.raises(HeldoutError, match="column 'w': every weight is 0"):
        read("x,w,y\n1,0,0\n2,0,1\n", weight="w")


def test_rows_that_stand_for_nobody_are_counted_apart_from_those_without_a_label(read):
    samples = read(STUDY + "4,0,1\n5,0,0\n6,,\n", weight="w")
    assert (samples.ids.to_pylist(), weights_of(samples)) == (["1", "2", "3"], [2.5, 10, 1])
    assert counts_of(samples) == {"zero_weights": 2, "unlabelled_rows": 1}
    assert samples.schema.unlabelled == 1


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_class_that_stands_for_nobody_is_no_class(read, task):
    rows = STUDY + "4,0,9\n" + "5,1,2\n" * (task == "multiclass")
    assert "9" not in read(rows, weight="w", task=task).schema.task.classes


def test_an_event_that_stands_for_nobody_does_not_justify_the_horizon(read):
    rows = "x,w,y,e\n1,0,1,1\n2,1,8,1\n3,1,9,0\n"
    with pytest.raises(HeldoutError, match=r"the first event in table\.csv is at 8"):
        read(rows, weight="w", task="survival", event="e", horizon=5)


def test_weights_stay_with_their_rows_in_the_order_of_the_ids(read):
    samples = read("id,x,w,y\nc,1,3,0\nd,1,0,1\na,2,1,1\nb,3,2,0\n", weight="w", id="id")
    assert (samples.ids.to_pylist(), weights_of(samples)) == (["a", "b", "c"], [1, 2, 3])


@pytest.mark.parametrize("keys", [{}, {"exclude": ["w"]}, {"features": ["x"]}])
def test_it_is_no_feature(read, keys):
    samples = read(STUDY, weight="w", **keys)
    assert (samples.schema.inputs, weights_of(samples)) == (["x"], [2.5, 10, 1])


@pytest.mark.parametrize(
    "keys",
    [
        {"features": ["x", "w"]},
        {"id": "w"},
        {"text": ["w"]},
        {"images": ["w"]},
        {"split": {"group": "w"}},
        {"target": "w", "task": "regression"},
    ],
)
def test_it_has_no_second_role(read, keys):
    with pytest.raises(HeldoutError, match=r"data\.weight|is the weight"):
        read(STUDY, weight="w", **keys)


def test_another_letter_case_and_a_decimal_comma(read):
    samples = read("x;Survey WT;y\n1;2,5;0\n2;1.000,25;1\n", weight="survey wt")
    assert (samples.schema.inputs, weights_of(samples)) == (["x"], [2.5, 1000.25])


def test_a_usual_code_for_no_value_is_a_weight_like_any_other(read):
    rows = "".join(f"{n},{999 if n % 10 == 0 else 1 + n % 7},{n % 2}\n" for n in range(100))
    assert "missing_code" in counts_of(read("x,w,y\n" + rows))
    assert counts_of(read("x,w,y\n" + rows, weight="w")) == {}


def test_several_files(read, write):
    def with_test_rows(content):
        return read(path={"train": write(STUDY), "test": write(content, "test.csv")}, weight="w")

    samples = with_test_rows("y,W,x\n1,7,4\n0,0,5\n")
    by_x = dict(zip(samples.table["x"].to_pylist(), weights_of(samples), strict=True))
    assert by_x == {1: 2.5, 2: 10, 3: 1, 4: 7}
    with pytest.raises(HeldoutError, match=r"test\.csv, column 'W', data row 2: '-3'"):
        with_test_rows("y,W,x\n1,7,4\n0,-3,5\n")
    with pytest.raises(HeldoutError, match=r"test\.csv lacks the columns 'w'"):
        with_test_rows("y,x\n1,4\n")


def test_an_external_set_has_its_own_weights_or_says_that_it_has_none(read, write):
    def external(content):
        return read_external(Path(write(content, "later.csv")), Dialect(), read(STUDY, weight="w"))

    weighted = external("X;W;Y\n1;0,5;1\n2;0;0\n3;4;0\n")
    assert (weights_of(weighted), counts_of(weighted)) == ([0.5, 4], {"zero_weights": 1})
    plain = external("x,y\n1,1\n2,0\n")
    assert (weights_of(plain), counts_of(plain)) == ([1, 1], {"no_weights": 1})
    with pytest.raises(HeldoutError, match=r"later\.csv, column 'w', data row 1"):
        external("x,w,y\n1,,1\n2,1,0\n")


@pytest.mark.parametrize("content", ["x\n7\n8\n", "x,w\n7,0\n8,unknown\n"])
def test_rows_to_predict_need_no_weight_and_lose_none_to_it(read, write, content):
    rows = read_new_rows(Path(write(content, "new.csv")), Dialect(), read(STUDY, weight="w"))
    assert rows.table.to_pydict() == {"x": [7, 8], "sample_id": ["1", "2"]}
    assert not rows.findings

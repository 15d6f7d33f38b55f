import pytest

from heldout.errors import HeldoutError


def table(*labels):
    return "x,y\n" + "".join(f"{row},{label}\n" for row, label in enumerate(labels))


@pytest.mark.parametrize("labels", [(1, 0), (1.0, 0.0), ("TRUE", "FALSE"), ("Yes", "No")])
def test_an_obvious_positive_class_may_be_left_out(read, labels):
    assert read(table(*labels)).outcome.values.tolist() == [1, 0]


def test_the_positive_class_is_the_declared_one_not_the_last_in_order(read):
    samples = read(table("active", "active", "inactive", "inactive"), positive="active")
    assert samples.schema.task.classes == ("inactive", "active")
    assert samples.outcome.values.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        ((0, 1), 0),
        ((2, 1), 2.0),
        (("no", "yes"), False),
        (("Poor", "Good"), "poor"),
        (("NA", "EU"), "NA"),
    ],
)
def test_the_positive_class_is_found_however_yaml_typed_it(read, labels, positive):
    assert read(table(*labels), positive=positive).outcome.values.tolist() == [1, 0]


def test_labels_in_another_letter_case_are_one_class(read):
    assert read(table("yes", "YES", " Yes", "no")).outcome.values.tolist() == [1, 1, 1, 0]


def test_numbered_classes_are_in_numeric_order(read):
    samples = read(table(10, 2, 1), task="multiclass")
    assert samples.schema.task.classes == ("1", "2", "10")
    assert samples.outcome.values.tolist() == [2, 1, 0]


def test_regression_labels_are_the_values(read):
    assert read("x;y\n1;0,5\n2;-3\n", task="regression").outcome.values.tolist() == [0.5, -3]


@pytest.mark.parametrize(
    ("labels", "keys", "message"),
    [
        (["active", "inactive"], {}, "data.positive is needed.*'active', 'inactive'"),
        ([1, 2], {}, "data.positive is needed"),
        ("ab", {"positive": "c"}, "data.positive is 'c', and the classes are 'a', 'b'"),
        ("aabc", {}, r"3 classes: 'a' \(2 rows\).*A binary task has two"),
        ("aa", {}, "1 class: .* needs at least two"),
        (["", "NA"], {}, "has no labels"),
        (["a", "b", "a."], {"task": "multiclass"}, "'a' and 'a.' are two spellings"),
        ([n / 2 for n in range(30)], {"task": "multiclass"}, "set data.task to regression"),
        ("ab", {"task": "regression"}, "'a' is not a finite number.*set data.task to binary"),
        ([3, 3.0], {"task": "regression"}, "has one value"),
    ],
)
def test_labels_that_do_not_fit_the_task_are_refused(read, labels, keys, message):
    with pytest.raises(HeldoutError, match=message):
        read(table(*labels), **keys)

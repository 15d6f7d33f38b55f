import pytest


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("separator: comma", "data.separator: found 'comma'. Give one character"),
        ("separator: '\"'", "data.separator: found '\"'."),
        ("decimal: comma", "data.decimal: found 'comma'."),
        ("encoding: ansii", "data.encoding: 'ansii' is not an encoding."),
        ("encoding: hex", "data.encoding: 'hex' is not an encoding."),
        ("date_format: dd/mm/yyyy", "data.date_format: found 'dd/mm/yyyy'. Write it for strptime"),
        ("skip_rows: -1", "data.skip_rows: found '-1'."),
        ("columns: []", "data.columns: found '[]'."),
        ("positive: [a, b]", "Give one class."),
        ("features: [a]\n  exclude: [b]", "data: give features or exclude, not both."),
        ("external: {a/b: c.csv}", "data.external.a/b: a name becomes a folder"),
    ],
)
def test_a_wrong_value_is_named(refusal, line, message):
    assert message in refusal(f"  {line}")


def test_an_unknown_task_lists_the_tasks(refusal):
    assert "'binary', 'multiclass', 'regression', 'survival'" in refusal(task="classification")


def test_a_keyword_may_have_any_letter_case(load):
    assert load(task="Binary").data.task == "binary"


def test_only_a_binary_task_has_a_positive_class(refusal):
    assert "positive is for binary tasks" in refusal("  positive: a", task="multiclass")


@pytest.mark.parametrize(("written", "positive"), [("1", "1"), ("'1'", "1"), ("yes", True)])
def test_a_positive_class_is_text_unless_yaml_made_it_a_boolean(load, written, positive):
    assert load(f"  positive: {written}").data.positive == positive


def test_one_name_stands_for_a_list_of_one(load):
    assert load("  exclude: notes").data.exclude == ["notes"]


def test_partitions_of_files_take_the_usual_spellings(load):
    path = load(path="{Training: a.csv, dev: b.csv, TEST: c.csv}").data.path
    assert path == {"train": "a.csv", "validation": "b.csv", "test": "c.csv"}


@pytest.mark.parametrize(
    "path", ["''", "[a, b]", "{train: a}", "{train: a, test: b, val: c, dev: d}"]
)
def test_files_that_make_no_split_are_refused(refusal, path):
    assert "data.path: give one file, or one each for train, test" in refusal(path=path)

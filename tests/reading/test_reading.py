import random

import pytest

from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing


def test_ids_stay_distinct_and_unchanged(read):
    ids = ["007", "07", "7", "7.0", "NA", "None", "null", "a", "A", str(2**53), str(2**53 + 1)]
    rows = [f"{name},{row},{row % 2}\n" for row, name in enumerate(ids)]
    samples = read("id,x,y\n" + "".join(rows), id="id")
    assert samples.table.sort_by("x")["sample_id"].to_pylist() == ids


@pytest.mark.parametrize(
    ("second", "message"), [("a", r"1 duplicate ID \('a'\)"), (" ", "1 blank ID, first in .* 2")]
)
def test_a_duplicate_or_blank_id_is_refused(read, second, message):
    with pytest.raises(HeldoutError, match=f"Column 'id' of table.csv has {message}"):
        read(f"id,x,y\na,1,0\n{second},2,1\n", id="id")


def test_rows_without_a_label_are_counted_and_keep_their_numbers(read):
    samples = read("x,y\n1,\n2,0\n3,NA\n4,1\n")
    (finding,) = samples.schema.findings
    assert samples.ids.to_pylist() == ["2", "4"]
    assert samples.schema.unlabelled == 2
    assert (finding.check, finding.ids) == ("unlabelled_rows", ["1", "3"])


def test_a_column_named_sample_id_is_the_id_only_if_declared(read):
    content = "sample_id,x,y\n8,1,0\n9,2,1\n"
    assert read(content, id="sample_id").ids.to_pylist() == ["8", "9"]
    assert read(content).ids.to_pylist() == ["1", "2"]
    assert read(content).table["sample_id (column)"].to_pylist() == [8, 9]


def test_a_group_has_one_type_through_the_whole_file(read):
    rows = "5,0.123456789012345,0\n" * 300_000 + "p9,1,1\n5,1,1\n"
    groups = read("g,x,y\n" + rows, split={"group": "g"}).table["g"]
    assert groups.num_chunks > 1
    assert groups.unique().to_pylist() == ["5", "p9"]


def test_groups_are_names(read):
    samples = read("g,x,y\n07,1,0\n7,2,1\nNA,3,1\n7.0,4,0\n", split={"group": "g"})
    assert samples.table["g"].to_pylist() == ["07", "7", "NA", "7"]


@pytest.mark.parametrize(
    "split", [{"group": "g"}, {"column": "g"}, {"column": "g", "column_is_time": True}]
)
def test_only_a_labelled_row_must_say_where_it_belongs(read, split):
    content = "g,x,y\n1,1,0\n2,2,1\n,3,"
    assert len(read(content, split=split)) == 2
    with pytest.raises(HeldoutError, match="'g', data row 3: a blank cell does not say where"):
        read(content + "1", split=split)


def test_times_are_dates_and_not_their_text(read):
    split = {"column": "t", "column_is_time": True}
    later, earlier = read("t,x,y\n01/02/2021,1,0\n31/01/2021,2,1\n", split=split).times.to_pylist()
    assert (later - earlier).days == 1


def test_a_time_column_of_words_is_refused(read):
    with pytest.raises(HeldoutError, match="'t' holds neither dates nor numbers, but 'spring'"):
        read("t,x,y\nspring,1,0\nfall,2,1\n", split={"column": "t", "column_is_time": True})


@pytest.mark.parametrize("seed", range(5))
def test_with_an_id_the_order_of_rows_changes_nothing(read, seed):
    rng = random.Random(seed)
    words, labels = ["red", "Red", "RED", "blue", ""], ["yes", "Yes", "no", "NO", ""]
    rows = [
        f"{n},{rng.gauss(0, 1e3)},{rng.choice(words)},2021-03-{n % 28 + 1:02},{rng.choice(labels)}"
        for n in range(150)
    ]
    first, second = (
        read("\n".join(["id,x,word,seen,y", *rng.sample(rows, len(rows))]), id="id") for _ in "12"
    )
    assert first == second
    assert Preprocessing.fit(first) == Preprocessing.fit(second)

import numpy as np
import pandas as pd
import pytest

from heldout.config.split import Split
from heldout.errors import HeldoutError
from tests.support.samples import plain, split_frame

BY_TIME = Split(method="time", column="t")


def spans(frame):
    used = frame[frame.partition != "unused"]
    return {name: (times.min(), times.max()) for name, times in used.groupby("partition").t}


def test_numbers_are_cut_in_their_order_whatever_the_files():
    frame = split_frame(plain(100, t=np.random.default_rng(0).permutation(100)), BY_TIME)
    assert spans(frame) == {"train": (0, 69), "validation": (70, 84), "test": (85, 99)}


def test_dates_are_ordered_as_dates_and_not_as_text():
    days = pd.date_range("2020-12-01", periods=100)
    frame = split_frame(plain(100, t=days.strftime("%d/%m/%Y")), BY_TIME)
    assert spans(frame)["test"] == (days[85], days[99])


def test_equal_times_never_part_even_if_one_holds_most_rows():
    frame = split_frame(plain(100, t=[1] * 96 + [2, 2, 3, 3]), BY_TIME)
    assert spans(frame) == {"train": (1, 1), "validation": (2, 2), "test": (3, 3)}


def test_a_group_joins_its_first_row_and_its_later_rows_are_unused():
    groups = np.arange(100)
    groups[[1, 99]] = 0
    frame = split_frame(
        plain(100, t=np.arange(100), g=groups), Split(method="time", column="t", group="g")
    )
    assert list(frame.partition[frame.g == "0"]) == ["train", "train", "unused"]
    assert (frame.partition == "unused").sum() == 1


def test_copies_stay_where_their_time_puts_them():
    columns = plain(100, t=np.arange(100))
    columns["x"][99] = columns["x"][0]
    assert list(split_frame(columns, BY_TIME).partition[[0, 99]]) == ["train", "test"]


def test_folds_are_expanding_windows():
    split = Split(method="time", column="t", folds=3, validation=0.2)
    assert [spans(split_frame(plain(100, t=np.arange(100)), split, n)) for n in range(3)] == [
        {"train": (0, 19), "validation": (20, 24), "test": (25, 49)},
        {"train": (0, 39), "validation": (40, 49), "test": (50, 74)},
        {"train": (0, 59), "validation": (60, 74), "test": (75, 99)},
    ]


def test_too_few_times_are_refused():
    with pytest.raises(HeldoutError, match="2 distinct times, and this split needs 3"):
        split_frame(plain(t=np.arange(200) // 100), BY_TIME)


def test_groups_that_all_start_together_are_refused():
    columns = plain(t=np.arange(200) % 10, g=np.arange(200) // 10)
    with pytest.raises(HeldoutError, match="groups start at 1 distinct time,"):
        split_frame(columns, Split(method="time", column="t", group="g"))


def test_ids_are_never_ordered_as_text_for_time():
    split = Split(method="time", column="sample_id")
    with pytest.raises(HeldoutError, match="read as text"):
        split_frame(plain(sample_id=np.arange(200)), split, id="sample_id")

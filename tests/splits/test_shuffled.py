import numpy as np
import pandas as pd
import pytest

from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.splits.methods import make_split
from tests.support.samples import audit_of, frame_of, plain, samples_of, split_frame


def all_splits(columns, split, count, **data):
    samples = samples_of(columns, split, **data)
    return [frame_of(samples, make_split(samples, split, number)) for number in range(count)]


def ids_tested(frame):
    return frozenset(frame.sample_id[frame.partition == "test"])


def test_each_class_is_split_by_the_shares():
    frame = split_frame(plain(1000, y=[1] * 100 + [0] * 900), Split(validation=0.1, test=0.2))
    assert pd.crosstab(frame.y, frame.partition).to_dict("list") == {
        "train": [630, 70],
        "validation": [90, 10],
        "test": [180, 20],
    }


def test_shares_count_rows_when_groups_differ_in_size():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), random.geometric(0.08, 150))
    columns = plain(len(groups), g=groups, y=(random.random(len(groups)) < 0.2).astype(int))
    frame = split_frame(columns, Split(group="g"))
    assert frame.groupby("g").partition.nunique().max() == 1
    shares = frame.partition.value_counts(normalize=True).to_dict()
    assert shares == pytest.approx({"train": 0.7, "validation": 0.15, "test": 0.15}, abs=0.015)
    positives = (frame.y == "1").groupby(frame.partition).mean()
    assert positives.max() - positives.min() < 0.05


def test_a_class_of_three_rows_reaches_every_partition():
    frame = split_frame(plain(y=[1] * 3 + [0] * 197))
    assert sorted(frame.partition[frame.y == "1"]) == ["test", "train", "validation"]


def test_a_class_of_one_row_is_trained_on():
    frame = split_frame(plain(203, y=[*"ab" * 100, *"cde"]), task="multiclass")
    assert list(frame.partition[-3:]) == ["train"] * 3


def test_three_groups_fill_three_partitions_when_one_holds_a_rare_class():
    columns = plain(9, g=[*"AAABBBCCC"], y=[*"abcbcbbcc"])
    frame = split_frame(columns, Split(group="g"), task="multiclass")
    assert set(frame.partition) == {"train", "validation", "test"}
    assert frame.partition[0] == "train"


def test_the_seed_alone_decides_the_split():
    first, again, other = (split_frame(plain(), Split(seed=seed)) for seed in (1, 1, 2))
    assert ids_tested(first) == ids_tested(again) != ids_tested(other)


def test_repeats_of_ten_equal_groups_all_differ():
    frames = all_splits(plain(g=np.arange(200) // 20), Split(group="g", repeats=10), 10)
    assert len(set(map(ids_tested, frames))) == 10


def test_seeds_give_different_splits_of_ten_equal_groups():
    samples = samples_of(plain(g=np.arange(200) // 20), Split(group="g"))
    splits = [make_split(samples, Split(group="g", seed=seed)) for seed in range(10)]
    assert len({tuple(split.partitions) for split in splits}) == 10


def test_more_repeats_than_there_are_test_sets_are_refused():
    with pytest.raises(HeldoutError, match="3 groups gave only 3 different test sets"):
        split_frame(plain(30, g=np.arange(30) // 10), Split(group="g", repeats=4), number=3)


def test_folds_tile_the_data_in_balance():
    frames = all_splits(plain(y=[1] * 40 + [0] * 160), Split(folds=5), 5)
    tested = pd.concat(frame[frame.partition == "test"] for frame in frames)
    assert sorted(tested.sample_id) == sorted(frames[0].sample_id)
    for frame in frames:
        positives = frame.partition[frame.y == "1"].value_counts().to_dict()
        assert positives == {"train": 26, "validation": 6, "test": 8}


@pytest.mark.parametrize("seed", range(5))
def test_as_many_folds_as_groups_test_each_group_once(seed):
    groups = np.repeat(np.arange(6), [2, 30, 4, 50, 3, 11])
    columns = plain(100, g=groups, y=np.where(groups < 2, 0, np.arange(100) % 2))
    frames = all_splits(columns, Split(group="g", folds=6, seed=seed), 6)
    tested = [sorted(set(frame.g[frame.partition == "test"])) for frame in frames]
    assert sorted(tested) == [[name] for name in "012345"]


def test_rare_classes_are_spread_over_the_folds_and_always_trained_on():
    columns = plain(100, y=np.arange(100) // 2)
    for frame in all_splits(columns, Split(folds=5), 5, task="multiclass"):
        assert len(ids_tested(frame)) == 20
        assert frame.y[frame.partition == "train"].nunique() == 50


def test_the_case_that_empties_a_stratified_group_fold_is_refused_by_the_audit():
    columns = plain(9, g=[*"aabbccccd"], y=[2, 2, 2, 2, 1, 1, 2, 2, 1])
    split = Split(group="g", folds=4)
    assert all(map(ids_tested, all_splits(columns, split, 4, positive="1")))
    errors = {f.check for f in audit_of(columns, split, positive="1").findings}
    assert errors == {"one_class"}


def test_more_folds_than_groups_are_refused():
    with pytest.raises(HeldoutError, match="only 4 groups"):
        split_frame(plain(g=np.arange(200) // 50), Split(group="g", folds=5))

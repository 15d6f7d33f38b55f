import pytest


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("method: kfold", "split.method: found 'kfold'."),
        ("method: time", "method time needs split.column"),
        ("method: column", "method column needs split.column"),
        ("method: leave_out", "method leave_out needs split.column"),
        ("column: day", "column has no meaning with method random"),
        ("method: time, column: day, repeats: 2", "repeats has no meaning with method time"),
        ("method: column, column: part, test: 0.3", "test has no meaning with method column"),
        ("folds: 50, repeats: 21", "make 1,050 splits, and the limit is 1,000"),
        ("folds: 5, repeats: 2, keep: a.parquet", "folds and keep don't combine"),
        ("inner_folds: 1", "split.inner_folds: found '1'."),
        ("inner_folds: 5, validation: 0.2", "inner_folds replaces the validation partition"),
        ("folds: 5, keep: a.parquet", "folds and keep don't combine"),
        ("folds: 5, test: 0.3", "folds decides the size of the test sets"),
        ("folds: 1", "split.folds: found '1'."),
        ("test: 20", "split.test: found '20'."),
        ("validation: 0.5, test: 0.5", "leave no rows for training"),
        ("validation: 0.5, folds: 2", "leave no rows for training"),
    ],
)
def test_keys_that_make_no_split_are_refused(refusal, split, message):
    assert message in refusal(f"split: {{{split}}}")


@pytest.mark.parametrize(
    ("split", "is_several", "has_folds"),
    [
        ("group: patient", False, False),
        ("repeats: 3", True, False),
        ("method: time, column: day, folds: 3", True, True),
        ("method: leave_out, column: site", True, True),
    ],
)
def test_a_split_knows_whether_its_test_sets_tile_the_data(load, split, is_several, has_folds):
    loaded = load(f"split: {{{split}}}").split
    assert (loaded.is_several, loaded.has_folds) == (is_several, has_folds)

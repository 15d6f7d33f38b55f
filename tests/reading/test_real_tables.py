from collections import Counter

import numpy as np
import pytest

from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing

ADULT = {"target": "income", "positive": ">50K"}
ADULT_COLUMNS = [*(f"x{n}" for n in range(14)), "income"]


def regression(target):
    return {"target": target, "task": "regression"}


@pytest.mark.parametrize(
    ("name", "keys", "rows", "types"),
    [
        ("adult.csv.gz", ADULT, 48_842, (6, 9, 0)),
        ("adult.data.gz", ADULT | {"columns": ADULT_COLUMNS}, 32_561, (6, 8, 0)),
        ("california_raw.csv.gz", regression("median_house_value"), 20_640, (8, 1, 0)),
        ("california_8_features.csv.gz", regression("MedHouseVal"), 20_640, (8, 0, 0)),
        ("parkinsons_telemonitoring.csv.gz", regression("total_UPDRS"), 5_875, (21, 0, 0)),
        ("bike_hourly.csv.gz", regression("cnt"), 17_379, (15, 0, 1)),
        ("penguins.csv", {"target": "species", "task": "multiclass"}, 344, (5, 2, 0)),
        ("penguins_raw.csv", {"target": "Species", "task": "multiclass"}, 344, (7, 8, 1)),
        ("aSAH.csv", {"target": "outcome", "positive": "Poor"}, 113, (5, 1, 0)),
    ],
)
def test_a_public_table_reads_and_gives_bounded_inputs(read, real_data, name, keys, rows, types):
    samples = read(path=str(real_data / name), **keys)
    found = Counter(samples.schema.features.values())
    assert len(samples) == rows
    assert (found["numeric"], found["categorical"], found["date"]) == types
    assert np.abs(Preprocessing.fit(samples).transform(samples.table)).max() <= 10


def test_the_two_adult_files_show_both_spellings_of_the_labels(read, real_data):
    files = {"train": str(real_data / "adult.data.gz"), "test": str(real_data / "adult.test.gz")}
    with pytest.raises(HeldoutError, match=r"'<=50K' and '<=50K\.' are two spellings"):
        read(path=files, columns=ADULT_COLUMNS, **ADULT)

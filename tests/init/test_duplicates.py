"""Identical rows: coincidences where the features are coarse, and otherwise copies."""

import numpy as np
import pandas as pd
import pytest

from heldout.api.creating import create
from heldout.config.file import read_config


@pytest.mark.parametrize(
    ("values", "copies", "expected"),
    [
        ([3, 3, 3], 1, "independent"),
        ([1000] * 3, 1, "together"),
        ([1000] * 3, 4, "together"),
        ([10, 10, 10], 4, "together"),
        ([50, 2, 2], 10, "together"),
        ([10**6], 3, "together"),
    ],
)
def test_only_rows_that_coincide_are_taken_as_independent(tmp_path, values, copies, expected):
    random, rows = np.random.default_rng(0), 400 // copies
    table = pd.DataFrame(random.integers(values, size=(rows, len(values)))).add_prefix("x")
    table = pd.concat([table.assign(y=random.integers(2, size=rows))] * copies, ignore_index=True)
    create(tmp_path, table, "y", effort="quick")
    assert read_config(tmp_path / "config.yaml").split.duplicates == expected

"""A column of risks, taken as it is."""

import numpy as np
import pytest

from heldout.models.column import as_risks


@pytest.mark.parametrize(
    ("percentages", "expected"),
    [
        ([0, 12, 100], [0.005, 0.12, 0.995]),
        ([0, 0.1, 50], [0.0005, 0.001, 0.5]),
        ([0, 100, 100], [0, 1, 1]),
    ],
)
def test_a_rounded_end_moves_inwards_and_a_flag_stays(percentages, expected):
    found = as_risks(np.array(percentages, float)[:, None], np.array([True]), ["risk"], "the data")
    assert found[:, 0] == pytest.approx(expected)

"""Riley's criteria. The expected rows are those that pmsampsize 0.1.0 gives."""

import pytest

from heldout.audit.sample_size import shortage
from heldout.tasks.sample_size import for_a_mean, for_classes, for_events
from tests.support.predictions import BINARY
from tests.support.samples import plain, samples_of


@pytest.mark.parametrize(
    ("share", "parameters", "fit", "rows"),
    [
        (0.363, 5, 0.15, [384, 127, 356]),
        (0.4, 10, 0.8, [94, 172, 369]),
        (0.05, 30, 0.15, [5359, 1771, 73]),
    ],
)
def test_a_binary_outcome(share, parameters, fit, rows):
    # pmsampsize rounds the Cox-Snell R² to three decimals.
    assert list(BINARY.rows_needed([share], parameters, fit).values()) == pytest.approx(
        rows, rel=0.006
    )


@pytest.mark.parametrize(
    ("parameters", "fit", "rows"),
    [(25, 0.2, [918, 401, 259]), (8, 0.7, [43, 50, 242]), (100, 0.15, [5409, 1701, 334])],
)
def test_a_continuous_outcome(parameters, fit, rows):
    assert list(for_a_mean(parameters, fit).values()) == rows


def test_a_time_to_an_event():
    """Their example: 30 parameters, a Cox-Snell R² of 0.051, and an event in 13.46% of rows."""
    assert list(for_events(0.1346, 30, 0.051 / 0.5547).values())[:2] == pytest.approx(
        [5143, 1039], rel=0.002
    )


def test_the_rarest_pair_of_classes_decides():
    pair, three = (for_classes(shares, 5, 0.15) for shares in ([0.5, 0.5], [0.8, 0.1, 0.1]))
    assert max(three.values()) == pytest.approx(5 * next(iter(pair.values())), abs=5)


def test_each_further_level_of_a_category_is_a_parameter():
    is_short, sentence = shortage(samples_of(plain(ward=list("abcd") * 50)))
    assert is_short
    assert "For 4 parameters, Riley's criteria ask for 385 rows, and there are 200." in sentence
    assert not shortage(samples_of(plain(400)))[0]

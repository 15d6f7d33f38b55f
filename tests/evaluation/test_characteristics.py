from datetime import datetime

import numpy as np
import pandas as pd
import pytest

from heldout.evaluation.characteristics import characteristic
from heldout.report.wording import measurement
from tests.support.predictions import column


def of(*groups):
    return characteristic("x", [column(group) for group in groups])


@pytest.mark.parametrize("seed", range(3))
def test_numbers_agree_with_pandas(seed):
    groups = np.random.default_rng(seed).normal(5, 2, (2, 51)) + np.array([[0], [1]])
    found = of([*groups[0], None], groups[1])
    for group, its in zip(map(pd.Series, groups), found.groups, strict=True):
        expected = group.describe()[["25%", "50%", "75%", "mean", "std"]].tolist()
        assert list(its.numbers.values()) == pytest.approx(expected)
    assert [its.missing for its in found.groups] == [1, 0]
    pooled = np.sqrt(groups.var(axis=1, ddof=1).mean())
    assert found.difference == pytest.approx(abs(np.diff(groups.mean(axis=1))[0]) / pooled)


@pytest.mark.parametrize(
    ("values", "shown_as"),
    [
        (np.linspace(0, 1, 50), "mean"),
        (np.exp(np.linspace(0, 9, 50)), "median"),
        (2000.0 + np.arange(50) % 12, "median"),
        (np.arange(50.0) % 5, "counts"),
    ],
    ids=["even", "skewed", "years", "grades"],
)
def test_the_summary_suits_the_column(values, shown_as):
    assert of(values).shown_as == shown_as


def test_levels_are_shared_and_a_binary_difference_is_the_usual_one():
    found = of("a" * 30 + "b" * 70, "b" * 10)
    assert [its.counts for its in found.groups] == [{"a": 30, "b": 70}, {"a": 0, "b": 10}]
    assert found.difference == pytest.approx(0.3 / np.sqrt(0.3 * 0.7 / 2))


def test_rare_levels_are_pooled_and_none_is_lost():
    (group,) = of("aaabbbcdefghijklmnopq" * 5).groups
    assert (len(group.counts), sum(group.counts.values())) == (13, 105)


def test_a_level_of_four_rows_is_unnamed_though_two_groups_hold_them():
    everyone, ill = of("aaaaabbbb", "abbbb").groups
    assert (everyone.counts, ill.counts) == ({"a": 5, "(other)": 4}, {"a": 1, "(other)": 4})


def test_birthdays_are_given_as_years():
    (group,) = of([datetime(year, 3, 17) for year in range(1931, 1990)]).groups
    assert group.ends == ("1931", "1989")


def test_a_year_has_no_comma_and_no_decimals():
    assert [measurement(2008, 2, is_whole=True), measurement(2008.04, 0.8)] == ["2008", "2008.04"]
    assert [measurement(206855.8, 115395), measurement(51.097, 13.9)] == ["206,856", "51.1"]


@pytest.mark.parametrize("scale", [1, 0.1])
def test_weighted_numbers_are_those_of_repeated_rows(scale):
    random = np.random.default_rng(0)
    values, weights = random.normal(size=40), random.permutation([1, 2, 4, 5] * 10)
    found = characteristic("x", [column([*values, None])], [scale * np.append(weights, 30.0)])
    (group,), repeated = found.groups, values.repeat(weights)
    quartiles = np.quantile(repeated, [0.25, 0.5, 0.75], method="averaged_inverted_cdf")
    sd = np.sqrt(np.cov(values, aweights=weights))
    assert list(group.numbers.values()) == pytest.approx([*quartiles, repeated.mean(), sd])
    assert (group.missing, group.missing_share) == (1, pytest.approx(0.2))


def test_weighted_levels_keep_their_counts_and_take_the_shares_of_repeated_rows():
    groups = [column("a" * 5 + "b" * 5), column("a" * 8 + "b" * 2), column("a")[:0]]
    weights = [np.repeat([3.0, 1.0], 5), np.repeat([1.0, 6.0], [8, 2]), np.ones(0)]
    found = characteristic("x", groups[:2], weights[:2])
    assert [its.counts for its in found.groups] == [{"a": 5, "b": 5}, {"a": 8, "b": 2}]
    assert [its.shares["a"] for its in found.groups] == pytest.approx([0.75, 0.4])
    repeated = of("a" * 15 + "b" * 5, "a" * 8 + "b" * 12)
    assert found.difference == pytest.approx(repeated.difference)
    assert characteristic("x", groups, weights).groups[2].shares == {"a": 0, "b": 0}


@pytest.mark.parametrize(
    "levels",
    [["<=20", "20-50", ">50"], ["<5", "≥5"], ["week 2", "Week 3", "week 10"], [-2.0, -1.0, 10.0]],
)
def test_levels_stand_in_their_natural_order(levels):
    counts = {f"{its:g}" if its in (-2, -1, 10) else its: 5 + at for at, its in enumerate(levels)}
    (group,) = of([its for at, its in enumerate(levels) for _ in range(5 + at)][::-1]).groups
    assert list(group.counts.items()) == list(counts.items())

"""What is proposed for monthly snapshots of the same customers."""

import numpy as np
import pandas as pd
import pytest

from heldout.api.creating import create
from heldout.config.file import read_config

ROWS = np.arange(960)
DATES = pd.date_range("2022-01-01", periods=24, freq="MS")


@pytest.fixture
def created(tmp_path, capsys):
    def run(month=DATES[ROWS // 40], columns=None, **overrides):
        random = np.random.default_rng(0)
        table = pd.DataFrame({"customer_id": ROWS % 40, "month": month, **(columns or {})})
        table = table.assign(x=random.normal(size=960), y=random.integers(2, size=960))
        create(tmp_path, table, "y", effort="quick", **overrides)
        file = tmp_path / "config.yaml"
        return read_config(file), file.read_text(), " ".join(capsys.readouterr().out.split())

    return run


@pytest.mark.parametrize(("month", "example"), [(DATES[ROWS // 40], "30 days"), (ROWS // 40, "2")])
def test_in_time_the_id_is_the_cluster_and_a_gap_is_offered(created, month, example):
    config, text, printed = created(month, time="month")
    assert (config.evaluate.cluster, config.data.exclude) == ("customer_id", ["customer_id"])
    assert (config.split.group, config.split.gap) == (None, None)
    assert f"# gap: {example} # The time until a label is known" in text
    assert "until a row's label is known" in printed
    assert "look like groups" not in printed


@pytest.mark.parametrize("overrides", [{}, {"exclude": "code"}, {"data": {"exclude": ["code"]}}])
def test_the_cluster_joins_whatever_else_is_excluded(created, overrides):
    columns = {"name": [f"a{row}" for row in ROWS], "code": [f"b{row}" for row in ROWS]}
    config, _, _ = created(columns=columns, time="month", id="name", **overrides)
    assert config.data.exclude == ["code", "customer_id"]


@pytest.mark.parametrize("given", [{"gap": "3 months"}, {"split": {"gap": "3 months"}}])
def test_the_folds_leave_room_for_a_given_gap(created, given):
    config, _, printed = created(time="month", **given)
    assert config.split.gap == "3 months"
    assert (config.split.folds, config.split.inner_folds) == (5, 2)
    assert "will stop" not in printed


@pytest.mark.parametrize("month", [DATES[ROWS // 40], ROWS // 40])
def test_without_flags_it_names_the_design_that_fits(created, month):
    config, _, printed = created(month)
    assert (config.split.group, config.evaluate.cluster) == ("customer_id", None)
    assert "looks like a panel" in printed
    assert "--time 'month'" in printed


def test_in_a_short_panel_inner_folds_give_way_to_more_periods(created):
    split = created(ROWS // 120, time="month")[0].split
    assert (split.folds, split.inner_folds) == (5, None)


def test_a_date_of_each_customer_makes_no_panel(created):
    assert "a panel" not in created(DATES[ROWS % 20])[2]


def test_a_group_in_a_panel_is_kept_and_questioned(created):
    config, _, printed = created(time="month", group="customer_id")
    assert (config.split.group, config.evaluate.cluster) == ("customer_id", None)
    assert "name it in evaluate.cluster" in printed

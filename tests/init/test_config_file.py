"""The config that is written says what was asked for, whatever its values look like."""

import pytest
import yaml

from heldout.config.data import Dialect
from heldout.config.file import read_config
from heldout.init import write_study
from tests.support.studies import patients

ODD = ["no", "1e-3", "010", "a: b # c", "two\nlines", "", "größe", "\x85", "[x]", 1e-7, 1e22, None]


@pytest.fixture
def written(tmp_path):
    table = tmp_path / "table.csv"
    patients()[["id", "a", "b", "site", "outcome"]].to_csv(table, index=False)

    def write(**changes):
        write_study(tmp_path, table, Dialect(), "quick", {"target": "outcome"}, changes)
        return tmp_path / "config.yaml"

    return write


def test_odd_values_are_read_back_as_they_were_given_and_nothing_is_printed(written, capsys):
    params = {"values": ODD, "again": ODD}
    file = written(models={"no": {"kind": "torch", "build": "m.py:build", "params": params}})
    assert read_config(file).models["no"].params == params
    assert not capsys.readouterr().out


def test_only_a_key_that_keeps_its_proposed_value_keeps_its_comment(written):
    text = written(select={"weights": "equal"}).read_text()
    lines = {line.strip().partition(":")[0]: line for line in text.splitlines()}
    assert "#" in lines["threshold"]
    assert "#" not in lines["weights"]


def test_a_section_may_lose_all_its_keys(written):
    file = written(evaluate={"importance": None, "slices": None})
    assert yaml.safe_load(file.read_text())["evaluate"] == {}
    assert not read_config(file).evaluate.slices

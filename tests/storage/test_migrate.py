"""Whole studies of earlier formats are opened in tests/formats."""

import json
import re
from fnmatch import fnmatchcase

import pyarrow as pa
import pytest

import heldout
from heldout.cli import main
from heldout.errors import HeldoutError
from heldout.storage.files import read_json, write_json
from heldout.storage.migrate import FORMAT, LaterFormatError
from heldout.storage.parquet import read_header, write_table


def test_an_earlier_file_is_read_as_a_present_one_and_stays_as_it_is(tmp_path):
    path = tmp_path / "audit.json"
    path.write_text(text := '{"format": 1, "findings": []}')
    assert read_json(path) == {"format": FORMAT, "findings": []}
    assert path.read_text() == text


@pytest.mark.parametrize(("method", "is_redefined"), [("leave_out", True), ("random", False)])
def test_plain_means_of_left_out_sites_are_known_to_be_redefined(tmp_path, method, is_redefined):
    settings = {"scoring": {"baseline_shares_the_threshold": False}, "split": {"method": method}}
    provenance = {"settings": settings, "definitions": 1}
    stored = {"format": 1, "task": "binary", "partition": "test", "provenance": provenance}
    (path := tmp_path / "metrics.json").write_text(json.dumps(stored))
    patterns = read_json(path)["redefined"]
    assert any(fnmatchcase("ensemble.metrics.roc_auc", its) for its in patterns) == is_redefined
    assert not any(fnmatchcase("ensemble.confusion.tp", its) for its in patterns)


def test_a_later_format_is_refused_by_the_files_name(tmp_path):
    record, table = tmp_path / "a.json", tmp_path / "a.parquet"
    write_json(record, {"format": FORMAT + 1})
    write_table(table, pa.table({"a": [1]}), {"format": FORMAT + 1})
    for read, path in ((read_json, record), (read_header, table)):
        with pytest.raises(LaterFormatError, match=f"{re.escape(str(path))}.*upgrade"):
            read(path)


@pytest.mark.parametrize("text", ["{}", '{"format": "1"}', '{"format": 0}', "[]", "null", "{"])
def test_another_tools_file_is_not_blamed_on_a_later_heldout(tmp_path, text):
    (tmp_path / "model.json").write_text(text)
    with pytest.raises(HeldoutError, match=r"model\.json.*damaged"):
        heldout.load_model(tmp_path)


@pytest.fixture
def later(finished):
    for path in (finished / "results").rglob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()) | {"format": FORMAT + 1}))
    return finished


@pytest.mark.parametrize(
    "command",
    ["verify", "status", "predict table.csv --output new.csv", "export --output model"],
)
def test_each_command_asks_for_an_upgrade_on_a_later_study(later, command, monkeypatch, capsys):
    monkeypatch.chdir(later.folder)
    assert main(command.split()) == 1
    assert "upgrade" in capsys.readouterr().err


def test_a_run_overwrites_nothing_of_a_later_study(later):
    before = {path: path.read_bytes() for path in (later / "results").rglob("*.json")}
    assert "upgrade" in later.fail("final").words
    assert {path: path.read_bytes() for path in before} == before

import copy
import multiprocessing
import os
import signal
from functools import reduce

import pytest
import yaml

from heldout.config.file import load_config
from heldout.config.stages import Opening
from heldout.storage.files import write_json
from heldout.storage.layout import JobKey, Layout
from heldout.study.ledger import (
    Look,
    count_looks,
    history_digest,
    read_ledger,
    record_look,
    record_result,
    restore_looks,
)
from tests.support.studies import ROOT, small_config


def look(name, ids=("a", "b"), target="y", external=None, imported=(), frozen=()):
    return Look(
        look=name,
        opened="2026-01-01T00:00:00+00:00",
        targets=[target],
        external=external,
        rows=2,
        rows_sha256=f"rows of {name}",
        choices={"frozen": list(frozen)},
        ids=ids,
        imported=None if imported is None else dict(imported),
    )


def counted(ledger, opened):
    recorded = record_look(ledger, opened)
    return count_looks(read_ledger(ledger), recorded)


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "test-ledger.jsonl"


def test_the_same_look_again_is_not_counted(ledger):
    assert [counted(ledger, look(name)) for name in "1121"] == [1, 1, 2, 2]
    assert [entry.look for entry in read_ledger(ledger)] == ["1", "2"]


@pytest.mark.parametrize(
    ("first", "second", "looks"),
    [
        ({}, {"ids": ["b", "c"]}, 2),
        ({}, {"ids": ["c", "d"]}, 1),
        ({}, {"ids": None}, 2),
        ({}, {"target": "z"}, 1),
        ({"ids": None, "external": "x"}, {"ids": None, "external": "x"}, 2),
        ({"ids": None, "external": "x"}, {"ids": None, "external": "w"}, 1),
        ({"external": "x"}, {"external": "renamed"}, 2),
    ],
)
def test_lines_of_earlier_releases_overlap_by_their_ids(ledger, first, second, looks):
    record_look(ledger, look("1", **first))
    assert counted(ledger, look("2", **second)) == looks


@pytest.mark.parametrize(
    ("is_shared", "second", "looks"),
    [
        (True, {"external": "x", "rows": 5}, 2),
        (False, {}, 1),
        (None, {"rows": 5}, 2),
        (None, {"rows": 5, "targets": ["renamed"]}, 2),
        (None, {"external": "x"}, 2),
        (None, {"external": "x", "rows": 5}, 1),
    ],
)
def test_looks_overlap_unless_their_rows_are_known_to_differ(ledger, is_shared, second, looks):
    record_look(ledger, look("1"))
    later = look("2", ids=None).model_copy(update={"shares_rows": {}, **second})
    record_look(ledger, later, lambda earlier: is_shared)
    lines = read_ledger(ledger)
    assert [count_looks(lines, line) for line in lines] == [looks, looks]


@pytest.mark.parametrize("kept", range(4))
def test_lost_lines_come_back_from_the_copy(ledger, kept):
    for name, result in ("1a", "1b", "2c"):
        record_result(ledger, record_look(ledger, look(name)), result)
    before = ledger.read_text()
    ledger.write_text("".join(before.splitlines(keepends=True)[:kept]))
    restore_looks(Layout(ledger.parent))
    assert ledger.read_text() == before


def test_lines_that_were_merged_in_are_copied_too(ledger):
    record_look(ledger, look("1"))
    merged = ledger.read_text() + ledger.read_text().replace('"look": "1"', '"look": "2"')
    ledger.write_text(merged)
    restore_looks(Layout(ledger.parent))
    ledger.unlink()
    restore_looks(Layout(ledger.parent))
    assert ledger.read_text() == merged


def test_without_a_copy_the_looks_that_a_report_counted_still_count(ledger):
    layout = Layout(ledger.parent)
    write_json(layout.set("test").opening, look("3").as_line())
    write_json(layout.set("test").summary, {"looks": 3})
    restore_looks(layout)
    assert [counted(ledger, look(name)) for name in "34"] == [3, 4]


def shown_by(config):
    return Opening.for_job(load_config(config), JobKey()).shown


def opened_with(choices):
    return look("1").model_copy(update={"choices": choices})


@pytest.mark.parametrize(
    ("place", "other"),
    [("models.net.dropout", 0.3), ("models.net.train.patience", 5), ("select.threshold", 0.4)],
)
def test_a_changed_default_is_a_new_look_and_an_added_key_is_not(ledger, place, other):
    now = shown_by(small_config() | {"models": {"net": {"kind": "mlp"}, "two": {"kind": "mlp"}}})
    changed, added = copy.deepcopy(now), copy.deepcopy(now)
    *outer, key = place.split(".")
    reduce(dict.get, outer, changed)[key] = other
    reduce(dict.get, outer, added).pop(key)
    changed["models"]["two"] = changed["models"]["net"]
    assert [counted(ledger, opened_with(each)) for each in (added, now)] == [1, 1]

    ledger.unlink()
    later = now | {"select": now["select"] | {"a_new_key": 1}}
    releases = (changed, now, now, later, changed)
    assert [counted(ledger, opened_with(each)) for each in releases] == [1, 2, 2, 2, 2]


def test_names_devices_and_what_a_grid_overrides_are_no_other_defaults(ledger):
    for name, device, rates in (("a", "cpu", [0.1, 0.2]), ("b", "auto", [0.2, 0.1])):
        train = {"device": device, "lr": rates[0]}
        model = {"kind": "mlp", "train": train, "grid": {"train.lr": rates}}
        config = small_config() | {"models": {name: model}, "select": {"weights": {name: 1}}}
        assert counted(ledger, opened_with(shown_by(config))) == 1


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/study/*/test-ledger.jsonl")))
def test_a_committed_ledger_has_the_look_of_its_unchanged_config(ledger, path):
    ledger.write_bytes(path.read_bytes())
    (line,) = read_ledger(ledger)
    choices = shown_by(yaml.safe_load(path.with_name("config.yaml").read_text()))
    assert counted(ledger, line.model_copy(update={"choices": choices})) == 1
    assert ledger.read_bytes() == path.read_bytes()


def test_imported_modules_count_by_their_content_wherever_they_lie(ledger):
    versions = [{"a.py": "1"}, {"moved/a.py": "1"}, {"a.py": "2"}, {}, {"a.py": "1"}]
    assert [counted(ledger, look("1", imported=each)) for each in versions] == [1, 1, 2, 3, 3]


def test_a_line_of_the_first_release_gains_no_look_until_a_module_is_edited(ledger):
    record_look(ledger, look("1", imported=None))
    assert [counted(ledger, look("1", imported={"a.py": n})) for n in "1121"] == [1, 1, 2, 2]


def test_each_other_result_of_a_look_gets_a_line(ledger):
    opened = record_look(ledger, look("1"))
    counts = [record_result(ledger, opened, result) for result in "aabac"]
    assert [count.results for count in counts] == [1, 1, 2, 2, 3]
    assert {count.looks for count in counts} == {1}
    assert [line.result for line in read_ledger(ledger)] == ["a", "b", "c"]


def test_other_frozen_choices_are_another_result_and_other_names_are_not(ledger):
    def results(weights, threshold):
        opened = look("1", frozen=[{"weights": weights, "threshold": threshold}])
        return record_result(ledger, record_look(ledger, opened), "a").results

    assert results({"a": 0.25, "b": 0.75}, 0.4) == 1
    assert results({"z": 0.25, "b": 0.75}, 0.4) == 1
    assert results({"a": 0.25, "b": 0.75}, 0.45) == 2
    assert read_ledger(ledger)[1].choices["frozen"][0]["threshold"] == 0.45


def test_only_looks_at_its_rows_bear_on_a_look(ledger):
    record_look(ledger, look("1"))
    before = history_digest(ledger, "1")
    record_look(ledger, look("elsewhere", ids=["c"]))
    assert history_digest(ledger, "1") == before
    record_look(ledger, look("overlapping", ids=["b"]))
    assert history_digest(ledger, "1") != before


def record_many(ledger, worker, barrier):
    barrier.wait()
    for number in range(10):
        record_look(ledger, look(f"{worker}-{number}"))
        record_look(ledger, look("shared"))


def killed_while_writing(ledger):
    os.fsync = lambda file: os.kill(os.getpid(), signal.SIGKILL)
    record_look(ledger, look("torn"))


forking = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
processes = multiprocessing.get_context("fork")


@forking
def test_concurrent_jobs_lose_no_line_and_repeat_none(ledger):
    barrier = processes.Barrier(4)
    workers = [processes.Process(target=record_many, args=(ledger, n, barrier)) for n in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    names = [entry.look for entry in read_ledger(ledger)]
    assert len(names) == len(set(names)) == 41


@forking
def test_a_kill_in_mid_write_leaves_the_ledger_whole_and_unlocked(ledger):
    record_look(ledger, look("1"))
    before = ledger.read_bytes()
    process = processes.Process(target=killed_while_writing, args=(ledger,))
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL
    assert ledger.read_bytes() == before
    assert counted(ledger, look("2")) == 2


def test_a_damaged_line_is_an_error_and_is_left_as_it_is(ledger):
    record_look(ledger, look("1"))
    damaged = ledger.read_text() + "<<<<<<< HEAD\n"
    ledger.write_text(damaged)
    with pytest.raises(ValueError, match=r"Line 2 .* is damaged"):
        record_look(ledger, look("2"))
    assert ledger.read_text() == damaged


def test_a_later_format_asks_for_an_upgrade(ledger):
    ledger.write_text('{"format": 99}\n')
    with pytest.raises(ValueError, match=r"format 99.*upgrade"):
        read_ledger(ledger)


def test_a_line_of_the_first_release_is_left_alone_only_while_its_result_is_on_disk(ledger):
    old = look("1", imported=None)
    record_look(ledger, old)
    before = ledger.read_bytes()
    count = record_result(ledger, old.model_copy(update={"result": "a"}), "a")
    assert (count.results, count.is_first_result_lost, ledger.read_bytes()) == (1, False, before)

    counts = [record_result(ledger, old, result) for result in "bc"]
    assert [(c.results, c.is_first_result_lost) for c in counts] == [(1, True), (2, False)]


def test_a_result_that_a_merge_has_doubled_counts_once(ledger):
    opened = record_look(ledger, look("1"))
    record_result(ledger, opened, "a")
    ledger.write_text(ledger.read_text() * 2)
    assert record_result(ledger, opened, "a").results == 1

import multiprocessing
import os
import signal

import pytest

from heldout.ledger import Look, read_ledger, record_look


def look(name, ids=("a", "b"), target="y", external=None):
    return Look(
        look=name,
        opened="2026-01-01T00:00:00+00:00",
        targets=[target],
        external=external,
        rows=2,
        rows_sha256=f"rows of {name}",
        choices={},
        ids=ids,
    )


@pytest.fixture
def ledger(tmp_path):
    return tmp_path / "test-ledger.jsonl"


def test_the_same_look_again_is_not_counted(ledger):
    assert [record_look(ledger, look(name)) for name in "1121"] == [1, 1, 2, 2]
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
def test_looks_overlap_unless_their_rows_are_known_to_differ(ledger, first, second, looks):
    record_look(ledger, look("1", **first))
    assert record_look(ledger, look("2", **second)) == looks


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
    assert record_look(ledger, look("2")) == 2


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

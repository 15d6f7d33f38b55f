"""Contract 8: a killed and resumed run equals an unbroken one, bit for bit."""

import contextlib
import multiprocessing
import pickle
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from heldout.early_stopping import EarlyStopping
from heldout.training.checkpoints import Resumer
from heldout.training.loop import Training, fit
from heldout.training.optimizers import Updater
from tests.support import killing
from tests.support.members import Bench

ITEMS_PER_EPOCH, ITEMS_BEFORE = 600, 32
# Each process starts from these imports, and from no state of pytest's.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        "heldout.models.network.fitting",
        "heldout.models.estimator.fitting",
        "heldout.audit.splits",
        "torch._dynamo",
    ]
)


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("bench")):
        return Bench()


def run(folder, bench, **how):
    process = processes.Process(target=killing.train, args=(folder, bench), kwargs=how)
    process.start()
    process.join()
    return process.exitcode


def result_of(folder, bench, **how):
    assert run(folder, bench, **how) == 0
    return pickle.loads((folder / "result.pickle").read_bytes())


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, bench):
    result = result_of(tmp_path_factory.mktemp("unbroken"), bench)
    assert result[3].stopped_early
    assert result[3].stopped_epoch >= 5
    return result


def assert_same(result, unbroken, resumed_from):
    torch.testing.assert_close(result[0], unbroken[0], rtol=0, atol=0)
    assert result[1] == unbroken[1]
    assert np.array_equal(result[2], unbroken[2])
    assert result[3].resumed_from_epoch == (resumed_from or None)


@pytest.mark.parametrize("seed", range(20))
def test_a_kill_at_any_point_changes_nothing(tmp_path, bench, unbroken, seed):
    random, epochs = np.random.default_rng(seed), len(unbroken[1])
    if seed % 3:
        # Past the last epoch's items come those of the final check, after the stop.
        item = int(random.integers((epochs + 0.3) * ITEMS_PER_EPOCH))
        how, saved = {"at_item": ITEMS_BEFORE + item + 1}, item // ITEMS_PER_EPOCH
    else:
        save = epochs + 1 if seed == 0 else int(random.integers(1, epochs + 1))
        how, saved = {"at_save": save}, save - 1
    assert run(tmp_path, bench, **how) == -signal.SIGKILL
    assert not (tmp_path / "best.pt").exists()
    assert_same(result_of(tmp_path, bench), unbroken, saved)


def test_sigterm_saves_though_no_save_is_due(tmp_path, bench, unbroken):
    assert run(tmp_path, bench, at_item=900, by=signal.SIGTERM, seconds=3600) == 143
    assert_same(result_of(tmp_path, bench), unbroken, 1)


def test_no_state_is_written_before_it_is_due(tmp_path, bench):
    assert run(tmp_path, bench, at_item=2000, seconds=3600) == -signal.SIGKILL
    assert not (tmp_path / "resume.pt").exists()


def test_another_jobs_state_is_not_resumed(tmp_path, bench, unbroken):
    run(tmp_path, bench, at_item=2000, fingerprint="other")
    assert_same(result_of(tmp_path, bench), unbroken, None)


@pytest.mark.parametrize("damage", ["cut short", "one bit"])
def test_damaged_state_means_a_warning_and_a_fresh_start(tmp_path, bench, unbroken, damage):
    run(tmp_path, bench, at_item=2000)
    path = tmp_path / "resume.pt"
    content = bytearray(path.read_bytes())
    weight = torch.load(path)["state"]["model"]["0.weight"].numpy().tobytes()
    content[content.index(weight)] ^= 1
    path.write_bytes(content[:500] if damage == "cut short" else content)
    assert_same(result_of(tmp_path, bench), unbroken, None)
    assert (
        "WARNING:heldout.training.checkpoints:resume.pt was damaged"
        in (tmp_path / "log.txt").read_text()
    )


def test_patience_survives_a_stop_after_every_epoch(tmp_path):
    losses, seen = [0.5, 0.3, 0.4, 0.45, 0.35, 0.1], []

    def one_more_epoch():
        model, resumer = nn.Linear(1, 1), Resumer(Path(tmp_path, "resume.pt"), "job", 0)
        updater = Updater(torch.optim.SGD(model.parameters(), lr=0.1))
        training = Training(model, updater, EarlyStopping(3, mode="min"), torch.Generator())
        done = resumer.restore(training) or 0
        fit(
            training,
            lambda batch: (model(batch).sum(), torch.ones(())),
            batches=lambda shuffler: [torch.ones(1)],
            validate=lambda: (seen.append(done + 1) or losses[done],) * 2,
            max_epochs=done + 1,
            after_epoch=resumer.after_epoch,
        )
        return training.stopper

    stopper = [one_more_epoch() for _ in losses][-1]
    assert (seen, stopper.best_epoch, stopper.stopped) == ([1, 2, 3, 4, 5], 2, True)

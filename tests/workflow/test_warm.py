"""Jobs that are forks of the warm process behave as fresh processes do."""

import json
import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

from heldout.storage.files import sha256
from heldout.workflow.warm import THREAD_KEYS, Request, WarmProcess
from tests.support.editing import editing_study
from tests.support.halting import EPOCHS_DONE, RUN, halting_study, start_until_halted

FACTS = """
import json, os, sys
facts = {"pid": os.getpid(), "parent": os.getppid(), "word": os.environ.get("WORD")}
facts |= {"is_warm": "colorsys" in sys.modules, "marked": hasattr(json, "mark")}
json.mark = True
file = open("facts.json", "w")  # Never closed.
json.dump(facts, file)
"""


@pytest.fixture
def run(tmp_path):
    warm = WarmProcess()

    def script(code, modules=("colorsys",), own_modules=(), **variables):
        (tmp_path / "job.py").write_text(code)
        environment = os.environ | dict.fromkeys(THREAD_KEYS, "1") | variables
        return warm.run(Request("job.py", str(tmp_path), environment, modules, own_modules))

    script.facts = lambda: json.loads((tmp_path / "facts.json").read_text())
    yield script
    warm.close()


def test_each_job_has_its_own_process_environment_and_state(run):
    found = []
    for word in ("one", "two"):
        assert run(FACTS, WORD=word) == 0
        found.append(run.facts())
    assert [(facts["word"], facts["is_warm"], facts["marked"]) for facts in found] == [
        ("one", True, False),
        ("two", True, False),
    ]
    assert found[0]["pid"] != found[1]["pid"]
    assert found[0]["parent"] == found[1]["parent"]


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("raise SystemExit(3)", 3),
        ("raise SystemExit('why')", 1),
        ("1 / 0", 1),
        ("bytearray(2**60)", 1),
        ("import os; os.kill(os.getpid(), 9)", -9),
        ("import ctypes; ctypes.string_at(0)", -11),
        ("import os, time; os.kill(os.getppid(), 9); time.sleep(60)", -9),
    ],
    ids=["exit", "message", "exception", "memory", "killed", "crash", "warm process killed"],
)
def test_a_job_that_fails_gives_its_status_and_harms_no_other(run, code, status):
    assert run(code) == status
    assert run(FACTS) == 0


@pytest.mark.parametrize("keys", [{"OMP_NUM_THREADS": "2"}, {"own_modules": ["colorsys"]}])
def test_more_threads_or_a_module_of_the_same_name_start_afresh(run, keys):
    assert run(FACTS, **keys) == 0
    assert not run.facts()["is_warm"]


def test_the_warm_process_has_one_thread_and_no_socket_with_an_address(run):
    libraries = ("torch", "pandas", "pyarrow.parquet", "sklearn.ensemble", "scipy.special")
    libraries += ("lightgbm", "catboost", "heldout.training.optimizers")
    assert run(FACTS, libraries) == 0
    process = Path(f"/proc/{run.facts()['parent']}")
    assert len(list((process / "task").iterdir())) == 1
    sockets = set()
    for path in (process / "fd").iterdir():
        with suppress(FileNotFoundError):  # It is just closing its line to the job.
            sockets |= set(
                re.findall(r"^socket:\[(\d+)", str(path.readlink())) * (int(path.name) > 2)
            )

    def table(name):
        return [line.split() for line in Path("/proc/net", name).read_text().splitlines()[1:]]

    addressed = {row[6] for row in table("unix") if len(row) > 7}
    assert sockets
    assert sockets.isdisjoint(addressed | {row[9] for row in table("tcp") + table("udp")})


@pytest.mark.slow
def test_a_users_module_hides_a_library_that_another_job_loaded(tmp_path):
    study = editing_study(tmp_path).set(models={"other": {"kind": "tabm", "width": 4}})
    (study / "strength.py").rename(study / "tabm.py")
    model = (study / "model.py").read_text().replace("from strength", "from tabm")
    (study / "model.py").write_text(model)
    assert "Validation: " in study.run().output


@pytest.mark.slow
def test_warm_and_fresh_jobs_give_the_same_bits(zoo_once, zoo):
    zoo.run("final", "--forceall", env={"HELDOUT_FRESH_JOBS": "1"})
    patterns = ["**/best.pt", "**/validation/predictions/[lmt]*/**/*.parquet", "**/prepared/*"]
    files = [path.relative_to(zoo.folder) for p in patterns for path in zoo.folder.glob(p)]
    files = [file for file in files if "trees" not in file.parts]  # skops names objects by address.
    assert {file.name for file in files} >= {"best.pt", "seed-0.parquet", "rows.parquet"}
    assert {f: sha256(zoo / f) for f in files} == {f: sha256(zoo_once / f) for f in files}
    assert zoo.looks() == zoo_once.looks()
    for partition in ("validation", "test"):
        name = f"split-0/{partition}/ensemble.parquet"
        assert zoo.table(name).equals(zoo_once.table(name))


def processes_in(session):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, its_session, *_ = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        found += [path.parent.name] if int(its_session) == session and state != "Z" else []
    return found


@pytest.mark.slow
@pytest.mark.parametrize("env", [{}, {"HELDOUT_FRESH_JOBS": "1"}], ids=["warm", "fresh"])
def test_no_process_outlives_a_run_that_is_killed(tmp_path, monkeypatch, env):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    study = halting_study(tmp_path)
    process = start_until_halted(study)
    assert len(processes_in(process.pid)) > 1
    os.kill(process.pid, signal.SIGKILL)
    for _ in range(300):
        if not (left := processes_in(process.pid)):
            break
        time.sleep(0.1)
    else:
        os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    assert not left

    study.run()
    assert study.json(f"{RUN}/run.json")["resumed_from_epoch"] == EPOCHS_DONE

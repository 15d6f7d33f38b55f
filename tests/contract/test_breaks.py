"""A test holds a line of the contract only if it fails without it."""

import json
import os
import re
import shutil
import subprocess
import sys
from functools import cache

import pytest

from tests.contract.breaks import BREAKS
from tests.contract.planting import SWITCH, Code
from tests.support.studies import ROOT

each_break = pytest.mark.parametrize("fault", BREAKS, ids=lambda f: f"{f.line}-{f.test}")


@cache
def sources():
    paths = (ROOT / "tests").rglob("test_*.py")
    return {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in paths}


def address_of(test):
    files = [file for file, text in sources().items() if f"\ndef {test}(" in text]
    assert len(files) == 1, f"{test} must be in one file, but is in {files}."
    return f"{files[0]}::{test}"


@pytest.fixture(scope="module")
def code():
    return Code(ROOT)


@pytest.fixture(scope="module")
def clone(made_once):
    """A copy of the code with every fault in it, switched off."""

    def build(folder):
        for name in ("benchmarks", "envs", "profiles", "scripts", "src", "workflow"):
            shutil.copytree(ROOT / name, folder / name)
        # pytest's cached bytecode would name the original files.
        ignored = shutil.ignore_patterns("__pycache__", "*.xz")
        shutil.copytree(ROOT / "tests", folder / "tests", ignore=ignored)
        for name in ("Snakefile", "pyproject.toml"):
            shutil.copy(ROOT / name, folder)
        (folder / "shared").mkdir()
        Code(folder).plant(BREAKS)

    return made_once("contract", build).folder


@pytest.fixture(scope="module")
def server(clone):
    env = os.environ | {"PYTHONPATH": str(clone / "src"), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    for name in ("PYTEST_XDIST_WORKER", "PYTHONDONTWRITEBYTECODE", SWITCH):
        env.pop(name, None)
    command = [sys.executable, "-P", "tests/contract/forking.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=clone, env=env, text=True, **pipes) as process:
        yield process


@pytest.fixture
def run(server, clone, tmp_path):
    """Return a function that runs a test in the clone, and gives pytest's status and output."""

    def run(address, fault=None):
        switch = {SWITCH: fault.test} if fault else {}
        if fault and not fault.shares_studies:
            folder, env, later = tmp_path / "own", switch, {}
        else:  # `made_once` shares studies among workers, in the folder above theirs.
            folder = clone / "shared" / f"{tmp_path.parent.name}-{tmp_path.name}"
            env, later = {"PYTEST_XDIST_WORKER": "contract"}, switch
        output = tmp_path / "output.txt"
        arguments = ["-xq", "--tb=short", "-pno:cacheprovider", f"--basetemp={folder}", address]
        request = {"arguments": arguments, "env": env, "env_after_setup": later}
        print(json.dumps(request | {"output": str(output)}), file=server.stdin, flush=True)
        return int(server.stdout.readline()), output.read_text()

    return run


def test_the_page_names_the_tests_of_all_eighteen_lines():
    _, *parts = re.split(r"^(\d+)\. ", (ROOT / "docs/contract.md").read_text(), flags=re.M)
    named = [
        (int(line), f"{file}::{test}")
        for line, text in zip(parts[::2], parts[1::2], strict=True)
        for test, file in re.findall(r"\[`(test_\w+)`\]\(\.\./(tests/.+?)\)", text)
    ]
    assert sorted(named) == sorted((fault.line, address_of(fault.test)) for fault in BREAKS)
    assert {line for line, _ in named} == set(range(1, 19))


@each_break
def test_a_break_still_fits_the_code(code, fault):
    bound = {name.rpartition("_any_")[2] for name in code.spot(fault).bound}
    assert set(re.findall(r"\$(\w+)", fault.broken)) <= bound


@pytest.mark.breaking
@each_break
def test_the_break_is_noticed(run, fault):
    """The same case must pass with the switch off, so nothing but the fault can have failed it."""
    address = address_of(fault.test)
    _, output = run(address, fault)
    print(output)
    # Failed, not errored: a fixture that can't be built would prove nothing.
    failed = re.search(rf"^FAILED ({re.escape(address)}(\[.*?\])?)( - |$)", output, re.M)
    assert failed
    assert not re.search("NameError|SyntaxError|ImportError|AttributeError", output)

    status, output = run(failed[1])
    assert (status, bool(re.search(r"^1 passed in ", output, re.M))) == (0, True), output

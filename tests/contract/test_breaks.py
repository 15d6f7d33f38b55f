"""A test holds a line of the contract only if it fails without it."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.contract.breaks import BREAKS
from tests.support.studies import ROOT

each_break = pytest.mark.parametrize("fault", BREAKS, ids=lambda f: f"{f.line}-{f.file}")


@pytest.fixture
def clone(tmp_path):
    for name in ("benchmarks", "envs", "profiles", "scripts", "src", "tests", "workflow"):
        shutil.copytree(ROOT / name, tmp_path / name)
    for name in ("Snakefile", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    return tmp_path


def outcome_of(clone, *tests):
    """Run tests on the clone's code, and return pytest's output."""
    command = [sys.executable, "-m", "pytest", "-xq", *(f"tests/{test}" for test in tests)]
    env = os.environ | {"PYTHONPATH": str(clone / "src")}
    env.pop("PYTEST_XDIST_WORKER", None)  # Or this run would share studies with others.
    command.append(f"--basetemp={clone / 'temporary'}")
    return subprocess.run(command, cwd=clone, env=env, capture_output=True, text=True).stdout


def test_the_page_names_the_tests_of_all_fifteen_lines():
    _, *parts = re.split(r"^(\d+)\. ", (ROOT / "docs/contract.md").read_text(), flags=re.M)
    named = {
        (int(line), f"{file}::{test}")
        for line, text in zip(parts[::2], parts[1::2], strict=True)
        for test, file in re.findall(r"\[`(test_\w+)`\]\(\.\./tests/(.+?)\)", text)
    }
    assert named == {(fault.line, fault.test) for fault in BREAKS}
    assert {line for line, _ in named} == set(range(1, 16))


@each_break
def test_a_break_still_fits_the_code(fault):
    assert (ROOT / fault.file).read_text().count(fault.sound) == 1
    file, test = fault.test.split("::")
    assert f"def {test}(" in (ROOT / "tests" / file).read_text()


@pytest.mark.breaking
def test_the_unbroken_clone_passes(clone):
    output = outcome_of(clone, *{fault.test for fault in BREAKS})
    assert re.search(r"^\d+ passed in ", output, re.M), output


@pytest.mark.breaking
@each_break
def test_the_break_is_noticed(clone, fault):
    path = clone / fault.file
    path.write_text(path.read_text().replace(fault.sound, fault.broken))
    output = outcome_of(clone, fault.test)
    print(output)
    # Failed, not errored: a fixture that can't be built would prove nothing.
    assert f"FAILED tests/{fault.test}" in output
    assert not re.search("NameError|SyntaxError|ImportError", output)

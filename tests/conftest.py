import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.halting import halting_study
from tests.support.studies import Study
from tests.support.zoo import build_zoo


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets that docs/development.md lists."""
    if not os.environ.get("HELDOUT_DATA"):
        pytest.skip("HELDOUT_DATA is not set")
    return Path(os.environ["HELDOUT_DATA"]).resolve()


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """Return a function that builds a study once for all of pytest's workers."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared

    def study_named(name, build):
        with FileLock(shared / f"{name}.lock"):
            if not (shared / f"{name}.done").exists():
                shutil.rmtree(shared / name, ignore_errors=True)
                build(shared / name)
                (shared / f"{name}.done").touch()
        return Study(shared / name)

    return study_named


@pytest.fixture(scope="session")
def developed_once(made_once):
    """Two models, trained and scored on validation rows. Tests only read it."""

    def build(folder):
        net = {"kind": "mlp", "hidden": [8]}
        study = Study.create(folder, models={"net": net})
        (study / "output.txt").write_text(study.run().output)

    return made_once("developed", build)


@pytest.fixture(scope="session")
def finished_once(made_once, developed_once):
    """The same after `final`."""

    def build(folder):
        study = developed_once.copy(folder)
        (study / "output.txt").write_text(study.run("final").output)

    return made_once("finished", build)


@pytest.fixture(scope="session")
def zoo_once(made_once):
    """A model of every kind, after `final`."""
    return made_once("zoo", build_zoo)


@pytest.fixture(scope="session")
def unbroken_once(made_once):
    """The study that other tests kill, run without a break."""
    return made_once("unbroken", lambda folder: halting_study(folder).run())


@pytest.fixture
def zoo(zoo_once, tmp_path):
    return zoo_once.copy(tmp_path / "study")


@pytest.fixture
def developed(developed_once, tmp_path):
    return developed_once.copy(tmp_path / "study")


@pytest.fixture
def finished(finished_once, tmp_path):
    return finished_once.copy(tmp_path / "study")

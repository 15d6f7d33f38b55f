import shutil

import pytest

import heldout


@pytest.fixture(scope="session")
def exported(made_once, zoo_once):
    """The export of a model of every kind. The study that it came from is deleted."""

    def build(folder):
        study = zoo_once.copy(folder.with_name("zoo-to-export"))
        heldout.open(study.folder).export(folder)
        shutil.rmtree(study.folder)

    return made_once("exported", build).folder

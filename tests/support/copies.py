"""A copy of the workflow and the library, for a test to edit."""

import shutil

from tests.support.studies import ROOT


def reinstall(study, folder):
    """Make a study run a new copy. Return the copy's package, and the environment that finds it."""
    for name in ("src", "scripts", "workflow", "profiles", "envs"):
        shutil.copytree(ROOT / name, folder / name)
    shutil.copy(ROOT / "Snakefile", folder)
    study.root = folder
    return folder / "src/heldout", {"PYTHONPATH": str(folder / "src")}


def replace_in(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))

"""Which library versions a job is held to."""

import sysconfig
from importlib.metadata import version

import pytest

from heldout.config.study import Config
from heldout.storage.layout import HOME, JobKey, Layout
from heldout.study.plan import Plan
from heldout.study.receipts import Receipt
from heldout.study.study import Study
from tests.support.editing import with_version
from tests.support.studies import small_config


@pytest.mark.parametrize(
    ("deployment", "installed_there", "reason"),
    [
        (["conda"], 1, ""),
        (["conda"], 2, "numpy is now 2"),
        (["apptainer", "conda"], 2, "numpy is now 2"),
    ],
)
def test_a_job_with_its_own_environment_is_held_to_that_one(
    tmp_path, deployment, installed_there, reason
):
    with_version(tmp_path, "numpy", installed_there)
    plan = Plan(Config(**small_config()), Layout(tmp_path), HOME / "scripts", deployment)
    recipe = plan.recipe("read", JobKey()).model_copy(update={"libraries": {"numpy": "1"}})
    receipt = Receipt(recipe=recipe, inputs={}, read={}, written={}, site_packages=str(tmp_path))
    receipt.save(tmp_path / "read.json")
    assert str(Study.of(plan).why_run(tmp_path / "read.json", {}, []) or "") == reason


def test_a_job_that_ran_beside_snakemake_is_held_to_its_versions_under_any_deployment(tmp_path):
    plan = Plan(Config(**small_config()), Layout(tmp_path), HOME / "scripts", ["env-modules"])
    recipe = plan.recipe("read", JobKey()).model_copy(update={"libraries": {"numpy": "1"}})
    here = sysconfig.get_path("purelib")
    Receipt(recipe=recipe, inputs={}, read={}, written={}, site_packages=here).save(tmp_path / "r")
    assert Study.of(plan).why_run(tmp_path / "r", {}, []).text == f"numpy is now {version('numpy')}"

"""The checked config, and what ties every rule to its receipt."""

import contextlib
import json
import sys
from pathlib import Path

from heldout.config.loading import load_config
from heldout.errors import HeldoutError
from heldout.workflow import HOME
from heldout.workflow.plan import NO_RECEIPT, Plan
from heldout.workflow.plan import log_pattern as log_of
from heldout.workflow.plan import receipt_pattern as receipt_of


@contextlib.contextmanager
def without_traceback():
    try:
        yield
    except HeldoutError as error:
        sys.exit(f"Error: {error}")


is_main_workflow = workflow.modifier.is_main_snakefile()
with without_traceback():
    study = load_config(config, map(Path, workflow.configfiles if is_main_workflow else []))
# A workflow that is deployed from a URL has no folder, but is the one that was installed.
scripts = Path(workflow.current_basedir.get_path_or_uri(secret_free=True), "../../scripts")
plan = Plan(study, scripts if scripts.is_dir() else HOME / "scripts")
announced = set()


wildcard_constraints:
    split=r"\d+",
    seed=r"\d+",
    partition="validation|test",
    model="[^/]+(?:/[^/]+)?",
    name="[^/]+",


def recipe_of(stage):
    """A param with the stage's settings, code and libraries, as one string."""
    return lambda wildcards: json.dumps(plan.recipe(stage, dict(wildcards)).model_dump(), sort_keys=True)


def rerun_if_stale(stage):
    """An input function that adds no file. It reruns a job whose receipt no longer holds."""

    def check(wildcards):
        if workflow.is_main_process:
            receipt, reason = plan.ask(stage, dict(wildcards))
            if reason:
                workflow.dag.forcefiles.add(str(receipt))
            if reason not in (None, NO_RECEIPT) and stage not in announced:
                announced.add(stage)
                logger.info(f"Running {stage} again: {reason}.")
        return []

    return check

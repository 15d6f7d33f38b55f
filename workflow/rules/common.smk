"""The checked config, and what ties every rule to its receipt."""

import contextlib
import sys
from pathlib import Path

from heldout.config.loading import load_config
from heldout.errors import HeldoutError
from heldout.workflow import HOME
from heldout.workflow.adapter import Adapter
from heldout.workflow.plan import Plan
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
    study = load_config(config, map(Path, workflow.configfiles), is_module=not is_main_workflow)
# A workflow that is deployed from a URL has no folder, but is the one that was installed.
scripts = Path(workflow.current_basedir.get_path_or_uri(secret_free=True), "../../scripts")
deployment = [str(method) for method in workflow.deployment_settings.deployment_method]
plan = Plan(study, scripts if scripts.is_dir() else HOME / "scripts", deployment)
adapter = Adapter(workflow, plan)
recipe_of = adapter.recipe_of


wildcard_constraints:
    split=r"\d+",
    seed=r"\d+",
    partition="validation|test",
    model="[^/]+(?:/[^/]+)?",
    name="[^/]+",

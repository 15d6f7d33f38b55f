"""The checked config, and the helpers that the rules share."""

import contextlib
import json
import sys
from pathlib import Path

from heldout.config.loading import load_config
from heldout.config.models import Given, Network, Sklearn, Torch
from heldout.errors import HeldoutError
from heldout.workflow import HOME, paths
from heldout.workflow.needs import needs_of
from heldout.workflow.plan import NO_RECEIPT, Plan, check_user_file, splits_of
from heldout.workflow.plan import log_pattern as log_of
from heldout.workflow.plan import receipt_pattern as receipt_of
from heldout.workflow.settings import predicting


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


def user_files(*names, may_be_folder=False):
    """Files count by their bytes, through the receipt, unless another rule makes them."""
    files = []
    for path in (str(Path(name)) for name in names if name):
        if any(other.is_producer(path) for other in workflow.rules if not other.params.get("recipe")):
            files.append(path)
        else:
            with without_traceback():
                check_user_file(Path(path), may_be_folder=may_be_folder)
            files.append(ancient(path))
    return files


def splits():
    if study.split.method == "leave_out":
        checkpoints.list_splits.get()
    return splits_of(study)


def per_split(pattern):
    """An input function for a file of every split."""
    return lambda wildcards: collect(pattern, split=splits(), **wildcards)


def per_member(folder):
    return paths.members(study, folder)


def of_kind(*kinds):
    return paths.names_where(study, lambda model: isinstance(model, kinds))


def model_files(wildcards):
    return user_files(*paths.own_files(study, wildcards.model), may_be_folder=True)


def rows_for_dataset(wildcards):
    model, folder = study.model(wildcards.model), f"results/split-{wildcards.split}"
    if not (isinstance(model, Torch) and model.dataset):
        return {}
    return {
        "samples": "results/samples.parquet",
        "assignment": f"{folder}/assignment.parquet",
        "preprocessing": f"{folder}/preprocessing.json",
    }


def member_weights(wildcards):
    with without_traceback():
        return paths.weights(study, dict(wildcards))


def given_file(wildcards):
    return user_files(predicting(study, dict(wildcards))["file"])


def candidates_predictions(wildcards):
    folder = f"results/split-{wildcards.split}/validation/predictions"
    return paths.members(study, folder, study.variants(wildcards.model))


def deciding_files(wildcards):
    files = paths.deciding_files(study, splits(), wildcards.get("name"))
    return user_files(*files, may_be_folder=True)


def own_opening(wildcards):
    return "results/test/opening.json" if wildcards.partition == "test" else []


def all_openings(wildcards):
    """Sets that one `final` opens can overlap, so looks are counted after all are on record."""
    if wildcards.get("partition") == "validation":
        return []
    return [
        "results/test/opening.json",
        *collect("results/external/{name}/opening.json", name=study.data.external),
    ]


def need(key):
    """A resource's function. Without an estimate, the profile's default stands."""

    def value(wildcards, input, attempt, rulename):
        needs = needs_of(rulename, dict(wildcards), input, attempt, study)
        defaults = workflow.resource_settings.default_resources
        if key in needs or not defaults:
            return needs.get(key)
        job = {"input": input, "attempt": attempt, "threads": 1, "rulename": rulename}
        return defaults.get(key).evaluate(wildcards, **job, async_run=workflow.async_run).value

    return value


LIMITS = {key: need(key) for key in ("mem_mb", "runtime")}
MODEL_LIMITS = LIMITS | {key: need(key) for key in {"gpu", *paths.resource_keys(study)} - {"threads"}}


def environment(wildcards):
    own = study.model(wildcards.model).conda
    if own is None:
        return "../../envs/heldout.yaml"
    return str(Path(own).absolute()) if Path(own).exists() else own

"""The checked config, and the helpers that the rules share."""

import atexit
import contextlib
import json
import sys
from pathlib import Path

from heldout.config.loading import load_config
from heldout.errors import HeldoutError
from heldout.workflow import closing
from heldout.workflow.plan import NO_RECEIPT, Plan, check_user_file, splits_of
from heldout.workflow.plan import log_pattern as log_of
from heldout.workflow.plan import receipt_pattern as receipt_of
from heldout.workflow.receipts import Trail


@contextlib.contextmanager
def without_traceback():
    try:
        yield
    except HeldoutError as error:
        sys.exit(f"Error: {error}")


with without_traceback():
    study = load_config(config, map(Path, workflow.configfiles))
plan = Plan(study, Path(workflow.current_basedir.get_path_or_uri(secret_free=True), "../../scripts"))
announced = set()


wildcard_constraints:
    split=r"\d+",
    seed=r"\d+",
    partition="validation|test",
    model="[^/]+",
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


def user_files(*paths):
    """Files count by their bytes, through the receipt, unless another rule makes them."""
    files = []
    for path in filter(None, paths):
        if any(rule.is_producer(path) for rule in workflow.rules if not rule.params.get("recipe")):
            files.append(path)
        else:
            with without_traceback():
                check_user_file(Path(path))
            files.append(ancient(path))
    return files


def per_split(pattern):
    """An input function for a file of every split."""

    def files(wildcards):
        if study.split.method == "leave_out":
            checkpoints.list_splits.get()
        return collect(pattern, split=splits_of(study), **wildcards)

    return files


def per_member(pattern):
    return collect(pattern, model=study.models, seed=study.seeds, allow_missing=True)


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


def print_closing_lines(folder):
    if workflow.scheduler is None or workflow.dryrun:
        return
    with contextlib.chdir(folder):
        failed = {job.name: Path(job.log[0]) for job in workflow.scheduler.failed if job.log}
        text = closing.after_failure(failed) if failed else closing.after_success(plan)
    if text:
        print(f"\n{text}", file=sys.stderr)


if workflow.is_main_process:
    Trail().put_dates_in_order()
    # `onsuccess` is not called when there is nothing to do, nor when the workflow is a module.
    atexit.register(print_closing_lines, Path.cwd())

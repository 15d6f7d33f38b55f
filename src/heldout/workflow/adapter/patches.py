"""The methods of Snakemake that are wrapped. They change nothing for other rules' jobs."""

import math
import os
import sys
import threading
from collections.abc import Callable
from functools import wraps
from itertools import product
from typing import TYPE_CHECKING, Any

from snakemake.dag import DAG
from snakemake.jobs import Job
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.script import PythonScript

if TYPE_CHECKING:
    from heldout.workflow.adapter import Adapter

RECIPES: dict[object, tuple["Adapter", str]] = {}
"""The adapter and the stage of each `recipe` param. That param marks a rule as heldout's."""


def owner_of(job: Job) -> tuple["Adapter | None", str]:
    params = None if job.is_group() else job.rule.params
    recipe = params.get("recipe") if params else None
    return RECIPES.get(recipe, (None, "")) if callable(recipe) else (None, "")


def _around(owner: type, name: str) -> Callable[[Any], None]:
    """Put a function in a method's place. It gets the method as its first argument."""

    def install(function: Any) -> None:
        method = getattr(owner, name)

        @wraps(method)
        def instead(*arguments: Any, **options: Any) -> Any:
            return function(method, *arguments, **options)

        setattr(owner, name, instead)

    return install


@_around(DAG, "update_needrun")
async def _force_stale_jobs(update_needrun: Any, dag: DAG, **options: Any) -> None:
    by_stage: dict[str, list[Job]] = {"open_test": [], "count_looks": []}
    for job in (job for level in dag.toposorted() for job in level):
        adapter, stage = owner_of(job)
        if adapter and not dag.finished(job):
            adapter.force_if_stale(job, stage)
            by_stage.get(stage, []).append(job)
    # Test sets can overlap, so looks are counted after all that this run opens are on record.
    # As an input of the rule, each would be opened whenever another is asked for.
    # With --until or --omit-from, these links would also decide which jobs are left out.
    is_pruned = dag.untilfiles or dag.untilrules or dag.omitfiles or dag.omitrules
    for opening, count in () if is_pruned else product(*by_stage.values()):
        dag.dependencies[count][opening] = dag.depending[opening][count] = {opening.output[0]}
    await update_needrun(dag, **options)


@_around(JobScheduler, "run")
def _skip_current_jobs(run: Any, scheduler: JobScheduler, jobs: list[Job], **options: Any) -> None:
    due = []
    for job in jobs:
        adapter, _ = owner_of(job)
        if adapter and adapter.can_skip(job):
            scheduler._proceed(job)
        else:
            due.append(job)
    run(scheduler, due, **options)


@_around(JobScheduler, "_schedule_reevalutation")
def _wake_up_later(_: Any, scheduler: JobScheduler, delay: float) -> None:
    """Snakemake's own timer would hold up the end of every run by a second."""
    timer = threading.Timer(delay, scheduler._open_jobs.release)
    timer.daemon = True
    timer.start()


@_around(PythonScript, "execute_script")
def _fork_if_local(execute: Any, script: PythonScript, file: str, **options: Any) -> None:
    adapter = next((a for a, _ in RECIPES.values() if script.rulename in a.rules), None)
    is_elsewhere = script.conda_env or script.container_img or script.env_modules
    # Other systems' libraries are not safe to fork.
    is_warm = sys.platform == "linux" and not os.environ.get("HELDOUT_FRESH_JOBS")
    if adapter and is_warm and not is_elsewhere and not script.shadow_dir:
        adapter.fork(script, file)
    else:
        execute(script, file, **options)


def _ignoring_dates(output_mintime: Any) -> property:
    """Make heldout's results newer than any input. `cp -r` and downloads shuffle the dates."""

    async def date(job: Job) -> float | None:
        found: float | None = await output_mintime.fget(job)
        return math.inf if found is not None and owner_of(job)[0] else found

    return property(date)


Job.output_mintime = _ignoring_dates(Job.output_mintime)

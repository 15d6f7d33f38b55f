"""The methods of Snakemake that are wrapped. They change nothing for other rules' jobs."""

import math
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable
from functools import wraps
from itertools import product
from typing import TYPE_CHECKING, Any

from snakemake.dag import DAG
from snakemake.io import _IOFile
from snakemake.jobs import Job
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.script import PythonScript

if TYPE_CHECKING:
    from heldout.workflow.adapter import Adapter

RECIPES: dict[object, tuple["Adapter", str]] = {}
"""The adapter and the stage of each `recipe` param. That param marks a rule as heldout's."""
_WAITING: set[JobScheduler] = set()


def owner_of(job: Job) -> tuple["Adapter | None", str]:
    return (None, "") if job.is_group() else _owner_of_rule(job.rule)


def _owner_of_rule(rule: Any) -> tuple["Adapter | None", str]:
    params = rule.params if rule else None
    recipe = params.get("recipe") if params else None
    return RECIPES.get(recipe, (None, "")) if callable(recipe) else (None, "")


def _prefix_of(job: Job) -> object:
    adapter, _ = owner_of(job)
    return adapter and adapter.prefix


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
        if _prefix_of(opening) == _prefix_of(count):
            dag.dependencies[count][opening] = dag.depending[opening][count] = {opening.output[0]}
    await update_needrun(dag, **options)


@_around(JobScheduler, "run")
def _skip_current_jobs(run: Any, scheduler: JobScheduler, jobs: list[Job], **options: Any) -> None:
    for study in {adapter for adapter, _ in RECIPES.values()}:
        study.before_jobs()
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
    """Snakemake's own timers would hold up the end of a run, and each starts another as it ends."""

    def wake_up() -> None:
        _WAITING.discard(scheduler)
        scheduler._open_jobs.release()

    if scheduler not in _WAITING:
        _WAITING.add(scheduler)
        timer = threading.Timer(delay, wake_up)
        timer.daemon = True
        timer.start()


@_around(_IOFile, "checksum")
async def _leave_hashing_to_receipts(
    checksum: Any, file: _IOFile, *arguments: Any, **options: Any
) -> Any:
    """Snakemake would hash each input of a finished job again for each of its outputs."""
    is_needless = _owner_of_rule(file.rule)[0] and not options.get("force")
    return None if is_needless else await checksum(file, *arguments, **options)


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


def _no_more_than_fit(open_jobs: Any) -> property:
    """Offer no more jobs of one rule and model than there are free cores.

    Snakemake works out the resources of every job on offer, each time that one job ends.
    """

    def jobs(scheduler: JobScheduler) -> list[Job]:
        ready: list[Job] = open_jobs.fget(scheduler)
        workflow = scheduler.workflow
        if not workflow.local_exec or workflow.dryrun:
            return ready
        offered, counts = [], Counter[object]()
        for job in sorted(ready, key=lambda job: -job.priority):
            kind = (job.rule, job.wildcards.get("model")) if owner_of(job)[0] else None
            counts[kind] += 1
            if kind is None or counts[kind] <= scheduler.resources["_cores"]:
                offered.append(job)
        return offered

    return property(jobs)


JobScheduler.open_jobs = _no_more_than_fit(JobScheduler.open_jobs)
Job.output_mintime = _ignoring_dates(Job.output_mintime)

"""The methods of Snakemake that are wrapped. They change no result of other rules' jobs.

Three let receipts, not dates, decide what runs. Two are for speed, which docs/performance.md
measures. Each has a test in tests/workflow/test_adapter.py.
"""

import math
import os
import sys
import threading
from collections.abc import Callable
from functools import wraps
from itertools import product
from typing import Any, Protocol

from snakemake.dag import DAG
from snakemake.jobs import Job
from snakemake.scheduling.job_scheduler import JobScheduler
from snakemake.script import PythonScript

from heldout.workflow.prefix import Prefix


class Owner(Protocol):
    """What the wrapped methods ask of a study's `Adapter`."""

    prefix: Prefix
    rules: set[str]

    def before_jobs(self) -> None: ...
    def force_if_stale(self, job: Job, stage: str) -> None: ...
    def can_skip(self, job: Job) -> bool: ...
    def fork(self, script: PythonScript, file: str) -> None: ...


RECIPES: dict[object, tuple[Owner, str]] = {}
"""The adapter and the stage of each `recipe` param. That param marks a rule as heldout's."""
_WAITING: set[JobScheduler] = set()


def owner_of(job: Job) -> tuple[Owner | None, str]:
    """Return the study and the stage of one of heldout's jobs."""
    params = None if job.is_group() else job.rule.params
    recipe = params.get("recipe") if params else None
    return RECIPES.get(recipe, (None, "")) if callable(recipe) else (None, "")


def jobs_in(job: Job) -> list[Job]:
    """On a cluster, what is scheduled may be a group."""
    return list(job) if job.is_group() else [job]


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
        if all((adapter := owner_of(each)[0]) and adapter.can_skip(each) for each in jobs_in(job)):
            scheduler._proceed(job)
        else:
            due.append(job)
    run(scheduler, due, **options)


@_around(JobScheduler, "_schedule_reevalutation")
def _wake_up_later(_: Any, scheduler: JobScheduler, delay: float) -> None:
    """Keep one timer. Snakemake starts one per finished job, and renews each while jobs wait."""

    def wake_up() -> None:
        _WAITING.discard(scheduler)
        scheduler._open_jobs.release()

    if scheduler not in _WAITING:
        _WAITING.add(scheduler)
        timer = threading.Timer(delay, wake_up)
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

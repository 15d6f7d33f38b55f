"""Snakemake's internals, bent so that receipts decide which of heldout's jobs run.

Snakemake goes by dates, and by records in .snakemake/ that a copy of a study lacks. Nothing here
touches the jobs of other rules. tests/workflow/test_adapter.py has a test for each use.
"""

import json
import math
import os
import sys
from collections.abc import Callable, Iterator
from functools import wraps
from itertools import product
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from snakemake.dag import DAG
from snakemake.jobs import Job
from snakemake.logging import logger
from snakemake.script import PythonScript

from heldout.workflow import closing
from heldout.workflow.plan import NO_RECEIPT, Plan
from heldout.workflow.receipts import Recipe, named_files
from heldout.workflow.warm import THREAD_KEYS, Request, WarmProcess, modules_beside

_IN_EVERY_JOB = ("snakemake.iocontainers", "snakemake.logging", "heldout.workflow.job")
_RECIPES: dict[object, tuple["Adapter", str]] = {}
"""The adapter and the stage of each `recipe` param. That param marks a rule as heldout's."""


class Adapter:
    """Ties one study's rules to their receipts."""

    def __init__(self, workflow: Any, plan: Plan) -> None:
        self._workflow, self._plan = workflow, plan
        self._stale: set[str] = set()
        """The receipts of the jobs that were forced to run, by heldout and not by the user."""
        self._announced: set[str] = set()
        self._warm = WarmProcess()
        self.rules: set[str] = set()
        if workflow.is_main_process:
            # Unlike `onsuccess`, this is called when there is nothing to do, and in a module.
            workflow.execute = self._with_closing_lines(workflow.execute)

    def recipe_of(self, stage: str) -> Callable[[Any], str]:
        """Return a param with the stage's settings, code and libraries, as one string."""

        def recipe(wildcards: Any) -> str:
            found = self._plan.recipe(stage, dict(wildcards))
            return json.dumps(found.model_dump(), sort_keys=True)

        if self._workflow.is_main_process:
            _RECIPES[recipe] = self, stage
        return recipe

    def is_made_by_another_rule(self, path: str) -> bool:
        rules = self._workflow.rules
        return any(rule.is_producer(path) for rule in rules if not rule.params.get("recipe"))

    def force_if_stale(self, job: Job, stage: str) -> None:
        forced, receipt = self._workflow.dag.forcefiles, str(job.output.receipt)
        self._plan.asked.add(Path(receipt))
        self.rules.add(job.rule.name)
        if any(file.flags.get("checkpoint_target") for file in job.input):
            return  # Its inputs are not known yet.
        if not (reason := self._why_run(job)):
            return
        if receipt not in forced:
            self._stale.add(receipt)
            forced.add(receipt)
        if reason != NO_RECEIPT and stage not in self._announced:
            self._announced.add(stage)
            logger.info(f"Running {stage} again: {reason}.")

    def fork(self, script: PythonScript, file: str) -> None:
        """Run a job's script as a fork of the warm process, in Snakemake's environment for it."""
        environment = dict(os.environ) | dict.fromkeys(THREAD_KEYS, str(script.threads))
        if scratch := script.resources.get("tmpdir"):
            environment |= dict.fromkeys(["TMPDIR", "TMP", "TEMPDIR", "TEMP"], scratch)
        recipe = Recipe.model_validate_json(script.params.recipe)
        request = Request(
            script=file,
            folder=str(Path.cwd()),
            environment=environment,
            modules=[*_IN_EVERY_JOB, *self._plan.modules(recipe)],
            own_modules=modules_beside(script.input) if "seed" in recipe.wildcards else [],
        )
        if status := self._warm.run(request):
            raise CalledProcessError(status, f"{sys.executable} {file}")

    def _why_run(self, job: Job) -> str | None:
        return self._plan.why_run(Path(job.output.receipt), named_files(job.input))

    def _with_closing_lines(self, execute: Callable[..., None]) -> Callable[..., None]:
        def execute_and_close(*arguments: Any, **options: Any) -> None:
            try:
                execute(*arguments, **options)
            except Exception:
                failed = self._workflow.scheduler.failed if self._workflow.scheduler else []
                _say(closing.after_failure({j.name: Path(j.log[0]) for j in failed if j.log}))
                raise
            finally:
                self._warm.close()
            if self._workflow.dryrun:
                return
            if reason := next(self._changes_in_mid_run(), None):
                _say(closing.after_change(reason))
                sys.exit(1)
            _say(closing.after_success(self._plan))

        return execute_and_close

    def _changes_in_mid_run(self) -> Iterator[str]:
        workflow, dag = self._workflow, self._workflow.dag
        if workflow.touch or workflow.remote_execution_settings.immediate_submit:
            return
        if not any(dag.finished_jobs):
            return
        for job in (job for level in dag.toposorted() for job in level):
            is_ours = _owner(job)[0] is self
            was_current = is_ours and (dag.finished(job) or job.output.receipt not in self._stale)
            if was_current and (reason := self._why_run(job)):
                yield reason


def _say(text: str) -> None:
    if text:
        print(f"\n{text}", file=sys.stderr)


def _owner(job: Job) -> tuple[Adapter | None, str]:
    return _RECIPES.get(job.rule.params.get("recipe") if job.rule.params else None, (None, ""))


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
    by_stage: dict[str, list[Job]] = {"open_external": [], "count_external_looks": []}
    for job in (job for level in dag.toposorted() for job in level):
        adapter, stage = _owner(job)
        if adapter and not dag.finished(job):
            adapter.force_if_stale(job, stage)
            by_stage.get(stage, []).append(job)
    # External sets can overlap, so looks are counted after all that this run opens are on record.
    # As an input of the rule, each would be opened whenever another is asked for.
    for opening, count in product(*by_stage.values()):
        dag.dependencies[count][opening] = dag.depending[opening][count] = {opening.output[0]}
    await update_needrun(dag, **options)


@_around(PythonScript, "execute_script")
def _fork_if_local(execute: Any, script: PythonScript, file: str, **options: Any) -> None:
    adapter = next((a for a, _ in _RECIPES.values() if script.rulename in a.rules), None)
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
        return math.inf if found is not None and _owner(job)[0] else found

    return property(date)


Job.output_mintime = _ignoring_dates(Job.output_mintime)

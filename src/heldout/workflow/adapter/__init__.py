"""Every use of Snakemake's internals. Each has a test: see tests/workflow/test_adapter.py.

Snakemake goes by dates, and by records in .snakemake/ that a copy of a study lacks. Here receipts
decide which of heldout's jobs run. The jobs of other rules are left as they are.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

import snakemake.api  # noqa: F401  # First, or its modules import each other in a circle.
from snakemake.jobs import Job
from snakemake.logging import logger
from snakemake.script import PythonScript

from heldout.errors import HeldoutError
from heldout.storage.files import refuse_a_later_format
from heldout.storage.layout import HOME, JobKey, Layout
from heldout.study.changes import Cause, Change
from heldout.study.ledger import restore_looks
from heldout.study.plan import Plan
from heldout.study.receipts import Recipe, results_among
from heldout.study.study import Study
from heldout.workflow import last_lines
from heldout.workflow.adapter import patches
from heldout.workflow.adapter.modules import ConfigFiles, as_inputs, config_of, prefix_of
from heldout.workflow.adapter.terminal import Terminal, hide_preamble
from heldout.workflow.inputs import Inputs
from heldout.workflow.prefix import named_files
from heldout.workflow.processes import collect_less_often, hold_folder, is_held
from heldout.workflow.tracking import require_extras, tracking_warnings
from heldout.workflow.warm import THREAD_KEYS, Request, WarmProcess, modules_beside

_IN_EVERY_JOB = (
    "snakemake.io",
    "snakemake.iocontainers",
    "snakemake.logging",
    "heldout.workflow.job",
)
_WARM = WarmProcess()
"""One for all the studies of a run. It holds nothing of any of them."""


@contextmanager
def without_traceback(heading: str = "") -> Iterator[None]:
    try:
        yield
    except HeldoutError as error:
        sys.exit(last_lines.as_error(f"{heading}{error}"))


def was_given_a_config(workflow: Any) -> bool:
    """Say whether there is one from --configfile, or in the folder that a prefix names."""
    with without_traceback():
        return bool(workflow.overwrite_configfiles or prefix_of(workflow).text)


class Adapter:
    """Ties one study's rules to their receipts. Make it in a file of workflow/rules."""

    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        collect_less_often()
        is_module = not workflow.modifier.is_main_snakefile()
        with without_traceback():
            self.prefix = prefix_of(workflow)
            study = config_of(workflow, config, self.prefix)
            refuse_a_later_format(Layout(self.prefix.folder).study)
        # A workflow that is deployed from a URL has no folder, but is the one that was installed.
        scripts = Path(workflow.current_basedir.get_path_or_uri(secret_free=True), "../../scripts")
        deployment = list(map(str, workflow.deployment_settings.deployment_method))
        scripts = scripts if scripts.is_dir() else HOME / "scripts"
        self.plan = Plan(study, Layout(self.prefix.folder.resolve()), scripts, deployment)
        self.config_files = ConfigFiles(workflow, study, self.prefix)
        self.plan.source = self.config_files.source
        self.study = Study.of(self.plan)
        self.rules: set[str] = set()
        if not deployment:  # Otherwise each job looks in its own environment.
            with without_traceback():
                require_extras(name for train in study.trainings().values() for name in train.log)

        self._workflow, self._warm = workflow, _WARM
        self._final = workflow.modifier.modify_rulename("final")
        self._stale: set[str] = set()
        """The receipts of the jobs that were forced to run, by heldout and not by the user."""
        self._announced: set[str] = set()
        self._has_begun = False
        # As a module, heldout leaves the terminal to the workflow that uses it.
        self._use_compact_output = not is_module and not workflow.output_settings.verbose
        if workflow.is_main_process:
            # Unlike `onsuccess`, this is called when there is nothing to do, and in a module.
            workflow.execute = self._with_last_lines(workflow.execute)
            if self._use_compact_output:
                hide_preamble(logger, lambda: workflow.dryrun)

    def recipe_of(self, stage: str) -> Callable[[Any], str]:
        """Return a param with the stage's settings, code and libraries, as one string."""

        def recipe(wildcards: Any) -> str:
            found = self.plan.recipe(stage, JobKey.of(wildcards))
            where = {"prefix": self.prefix.text} if self.prefix.text else {}
            return json.dumps(found.model_dump() | where, sort_keys=True)

        if self._workflow.is_main_process:
            patches.RECIPES[recipe] = self, stage
        return recipe

    def inputs_of(
        self, files: Callable[[Inputs], Any], wildcards: Any, splits: Callable[[], range]
    ) -> Any:
        """Return a job's inputs, from a method of `Inputs`."""
        job, root = JobKey.of(wildcards), self.plan.layout.root
        inputs = Inputs(self.plan.config, job, splits, self.is_made_by_another_rule, root)
        with without_traceback(self.prefix.heading):
            return as_inputs(files(inputs), self.prefix)

    def is_made_by_another_rule(self, name: str) -> bool:
        rules, path = self._workflow.rules, self.prefix.path_of(name)
        return any(rule.is_producer(path) for rule in rules if not rule.params.get("recipe"))

    def default_resource(self, key: str, wildcards: Any, **job: Any) -> Any:
        """Return what the profile gives a job that asks for nothing."""
        if not (defaults := self._workflow.resource_settings.default_resources):
            return None
        run = self._workflow.async_run
        return defaults.get(key).evaluate(wildcards, **job, threads=1, async_run=run).value

    def may_group(self, stage: str) -> bool:
        """Snakemake knows this only once it plans a run."""
        settings = self._workflow.group_settings
        return bool(settings and settings.group_components.get(stage, 1) > 1)

    def start(self) -> None:
        with without_traceback():
            hold_folder(self.plan.layout)
        if self._workflow.local_exec and self._workflow.cores > 1:
            self._warm.expected = list(dict.fromkeys(self._modules_to_come()))
        if self._use_compact_output:
            Terminal.take_over(logger, len(self._workflow.dag), self.plan.layout.audit)

    def before_jobs(self) -> None:
        """Lock a study that has a part in this run, and save what its jobs would overwrite.

        Modules get no `onstart`.
        """
        if self._has_begun or not (self._has_a_part and self._workflow.is_main_process):
            return
        self._has_begun, layout = True, self.plan.layout
        if self.prefix.text:
            hold_folder(layout)
        if self._does_the_work:
            self.config_files.source.save(layout)
            _keep_looks(layout)

    def force_if_stale(self, job: Job, stage: str) -> None:
        forced, receipt = self._workflow.dag.forcefiles, str(job.output.receipt)
        if job.rule.name not in self.rules and job.rule.message:
            job.rule.message = self.prefix.heading + job.rule.message
        self.rules.add(job.rule.name)
        if stage == "report":
            self.plan.reported.add(job.wildcards.set)
        if any(file.flags.get("checkpoint_target") for file in job.input):
            return  # Its inputs are not known yet.
        if not (reason := self._why_run(job)):
            return
        if receipt not in forced:
            self._stale.add(receipt)
            forced.add(receipt)
        if reason.cause != Cause.NO_RECEIPT and stage not in self._announced:
            self._announced.add(stage)
            logger.info(f"{self.prefix.heading}Running {stage} again: {reason}.")

    def can_skip(self, job: Job) -> bool:
        """Say whether a job that is due is current after all: its inputs came out the same."""
        dag = self._workflow.dag
        # Planning is over, and from now on Snakemake may remove a `temp` file that a job has read.
        self.plan.is_anothers = self.is_made_by_another_rule
        is_forced = (
            job.rule in dag.forcerules or dag.forcefiles.intersection(job.output) - self._stale
        )
        if is_forced or not self._does_the_work or self._why_run(job):
            return False
        return not (
            self.plan.deployment and any(dag.workflow.persistence.software_stack_changed(job))
        )

    def fork(self, script: PythonScript, file: str) -> None:
        """Run a job's script as a fork of the warm process, in Snakemake's environment for it."""
        environment = dict(os.environ) | dict.fromkeys(THREAD_KEYS, str(script.threads))
        if scratch := script.resources.get("tmpdir"):
            environment |= dict.fromkeys(["TMPDIR", "TMP", "TEMPDIR", "TEMP"], scratch)
        recipe = Recipe.model_validate_json(script.params.recipe)
        own = modules_beside(script.input, self.prefix.folder) if recipe.wildcards.model else []
        request = Request(
            script=file,
            folder=str(Path.cwd()),
            environment=environment,
            modules=[*_IN_EVERY_JOB, *self.plan.code(recipe.stage, recipe.wildcards).own_modules],
            own_modules=own,
        )
        if status := self._warm.run(request):
            raise CalledProcessError(status, f"{sys.executable} {file}")

    def _modules_to_come(self) -> Iterator[str]:
        dag = self._workflow.dag
        for job in (job for level in dag.toposorted(set(dag.needrun_jobs())) for job in level):
            adapter, stage = patches.owner_of(job)
            if adapter is self:
                yield from self.plan.code(stage, JobKey.of(job.wildcards)).own_modules

    @property
    def _has_a_part(self) -> bool:
        return bool(self.rules) and not self._workflow.dryrun

    @property
    def _does_the_work(self) -> bool:
        """Whether a job that Snakemake calls finished has really run."""
        workflow = self._workflow
        return not (
            workflow.dryrun or workflow.touch or workflow.remote_execution_settings.immediate_submit
        )

    def _why_run(self, job: Job) -> Change | None:
        inputs, outputs = (named_files(files, self.prefix) for files in (job.input, job.output))
        return self.study.why_run(Path(job.output.receipt), inputs, results_among(outputs))

    def _with_last_lines(self, execute: Callable[..., None]) -> Callable[..., None]:
        def execute_and_close(*arguments: Any, **options: Any) -> None:
            try:
                with without_traceback():  # Within the scheduler, an exit would lose its message.
                    execute(*arguments, **options)
            except Exception:
                if self._has_begun and any(self._workflow.dag.finished_jobs):
                    self._move_stale_reports()
                _say(last_lines.after_failure(self._logs_of_failures(), self.prefix.heading))
                raise
            finally:
                self._warm.close()
            if self._workflow.dryrun or (self.prefix.text and not self.rules):
                return
            _say(tracking_warnings(self._training_logs()))
            reason = next(self._changes_in_mid_run(), None)
            if self._has_a_part and (self._has_begun or not is_held(self.plan.layout)):
                self.before_jobs()  # There may have been none.
                self._move_stale_reports()
            if reason:
                _say(last_lines.after_change(reason, self.plan, self.prefix.heading))
                sys.exit(1)
            if self.prefix.text:
                _say(f"==== {self.prefix.folder} (its target `final` is `{self._final}`) ====")
            _say(last_lines.after_success(self.plan))

        return execute_and_close

    def _move_stale_reports(self) -> None:
        if self._does_the_work:
            is_edited = bool(self.config_files.why_edited())
            _say(last_lines.move_stale_reports(self.plan, is_config_edited=is_edited))

    def _logs_of_failures(self) -> list[Path]:
        failed = self._workflow.scheduler.failed if self._workflow.scheduler else []
        own = Layout(self.prefix.folder).log("any").parent
        jobs = (job for each in failed for job in patches.jobs_in(each))
        logs = (Path(job.log[0]) for job in jobs if job.log)
        return [log for log in logs if log.is_relative_to(own)]

    def _training_logs(self) -> list[Path]:
        jobs = self._workflow.dag.finished_jobs
        return [Path(job.log[0]) for job in jobs if patches.owner_of(job) == (self, "train")]

    def _changes_in_mid_run(self) -> Iterator[str]:
        dag = self._workflow.dag
        if not (self._does_the_work and any(dag.finished_jobs)):
            return
        yield from filter(None, [self.config_files.why_edited()])
        for job in (job for level in dag.toposorted() for job in level):
            is_ours = patches.owner_of(job)[0] is self
            was_current = is_ours and (dag.finished(job) or job.output.receipt not in self._stale)
            if was_current and (reason := self._why_run(job)):
                yield str(reason)


def _keep_looks(layout: Layout) -> None:
    # A damaged ledger is reported when a set is to be opened. Damaged rows are made again.
    with suppress(OSError, ValueError, KeyError):
        for look in restore_looks(layout):
            if not layout.scored_rows(look.rows_sha256).exists():
                from heldout.study.opening import keep_rows  # Other runs start faster without.

                keep_rows(look, layout)


def _say(text: str) -> None:
    if text:
        print(f"\n{text}", file=sys.stderr)

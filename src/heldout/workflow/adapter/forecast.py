"""What a run would do, from Snakemake's own plan. Unlike a dry run, this writes nothing."""

from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

from snakemake.api import SnakemakeApi
from snakemake.jobs import Job
from snakemake.settings import types as settings
from snakemake.settings.enums import Quietness, RerunTrigger

from heldout.errors import HeldoutError
from heldout.study.receipts import results_among
from heldout.workflow.adapter import Adapter, patches
from heldout.workflow.prefix import named_files

# As profiles/default has it.
_TRIGGERS = frozenset({RerunTrigger.MTIME, RerunTrigger.SOFTWARE_ENV})


@dataclass(frozen=True)
class PlannedJob:
    name: str
    """Its log, or else its first output."""
    stage: str
    model: str | None
    state: Literal["current", "due", "following"]
    """A job that follows a due one is skipped if its inputs come out the same."""
    reason: str | None = None


@dataclass(frozen=True)
class Forecast:
    jobs: list[PlannedJob]
    is_complete: bool
    """Under `leave_out`, most jobs are not known until the splits are listed."""


def forecast(
    snakefile: Path, folder: Path, configfile: Path | None, target: str | None
) -> Forecast:
    output = settings.OutputSettings(quiet={Quietness.ALL}, enable_file_logging=False)
    plan = settings.DAGSettings(
        targets=frozenset([target] if target else []),
        rerun_triggers=_TRIGGERS,
        force_incomplete=True,
    )
    try:
        with TemporaryDirectory() as scratch, SnakemakeApi(output) as api:
            study = api.workflow(
                settings.ResourceSettings(cores=1),
                settings.ConfigSettings(configfiles=[configfile] if configfile else []),
                workflow_settings=settings.WorkflowSettings(
                    runtime_source_cache_path=Path(scratch)
                ),
                snakefile=snakefile,
                workdir=folder,
            )
            study.dag(plan)
            dag = _planned(study._workflow)
            jobs = [job for level in dag.toposorted() for job in sorted(level, key=_name)]
            return Forecast(
                [_described(job, dag) for job in jobs if job.output],
                is_complete=not any(map(_waits_for_a_checkpoint, jobs)),
            )
    except SystemExit as stop:  # This is how the rules refuse bad input.
        raise HeldoutError(str(stop.code).removeprefix("Error: ")) from None
    except Exception as error:
        if not type(error).__module__.startswith("snakemake"):
            raise
        raise HeldoutError(f"Snakemake can't plan this run: {error}") from None


def _planned(workflow: Any) -> Any:
    """Take the first steps of `execute`, with a .snakemake folder that only borrows the records."""
    workflow.execution_settings = settings.ExecutionSettings()
    borrowed = workflow.snakemake_tmp_dir / ".snakemake"
    borrowed.mkdir()
    for records in (Path(".snakemake/incomplete"), Path(".snakemake/metadata")):
        if records.is_dir():
            (borrowed / records.name).symlink_to(records.absolute())
    with chdir(borrowed.parent):
        workflow._prepare_dag(False, ignore_incomplete=False, lock_warn_only=True, nolock=True)
    workflow._build_dag()
    return workflow.dag


def _described(job: Job, dag: Any) -> PlannedJob:
    adapter, stage = patches.owner_of(job)
    known = _name(job), stage or job.rule.name, job.wildcards.get("model")
    if not dag.needrun(job):
        return PlannedJob(*known, "current")
    if not isinstance(adapter, Adapter):
        return PlannedJob(*known, "due", str(dag.reason(job)))
    if _waits_for_a_checkpoint(job) and Path(job.output.receipt).exists():
        return PlannedJob(*known, "following")
    results = results_among(named_files(job.output, adapter.prefix))
    reason = adapter.study.why_run(
        Path(job.output.receipt), named_files(job.input, adapter.prefix), results
    )
    if reason and reason.file not in set(_remade_inputs(job, dag)):
        return PlannedJob(*known, "due", str(reason))
    if dag.forcefiles.intersection(job.output) - adapter._stale:
        return PlannedJob(*known, "due", "a run was stopped in it")
    return PlannedJob(*known, "following")


def _remade_inputs(job: Job, dag: Any) -> Iterator[str]:
    for earlier, files in dag.dependencies[job].items():
        if dag.needrun(earlier):
            yield from files


def _waits_for_a_checkpoint(job: Job) -> bool:
    return any(file.flags.get("checkpoint_target") for file in job.input)


def _name(job: Job) -> str:
    return str(next(iter([*job.log, *job.output]), job.rule.name))

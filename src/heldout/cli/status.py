"""`heldout status`: what is current, what would run and why, and the looks so far."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from heldout.errors import HeldoutError
from heldout.phrases import counted, listed, only_if, wrapped
from heldout.storage.files import require_file
from heldout.storage.layout import Layout
from heldout.study.ledger import Look, count_looks
from heldout.study.study import Study
from heldout.workflow import SNAKEFILE
from heldout.workflow.adapter.forecast import Forecast, PlannedJob, forecast
from heldout.workflow.processes import is_held

_REASONS_SHOWN, _NAMES_SHOWN = 5, 5


@dataclass(frozen=True)
class Status:
    default: Forecast
    final: Forecast | HeldoutError
    """It can need files that the default target doesn't, such as an external set."""
    looks: list[Look]
    tries: int
    is_running: bool

    def __str__(self) -> str:
        running = only_if(self.is_running, ["A run is going on. Its unfinished jobs count as due."])
        default = _account("Default target", self.default.jobs, self.default.is_complete)
        tries = only_if(self.tries, [f"Tries: {self.tries:,} on record."])
        return "\n".join([*running, *default, *self._of_final(), *tries, *_looks(self.looks)])

    def _of_final(self) -> Iterator[str]:
        if isinstance(self.final, HeldoutError):
            yield wrapped(f"Target `final` can't run. {self.final}")
            return
        shared = {job.name for job in self.default.jobs}
        jobs = [job for job in self.final.jobs if job.name not in shared]
        yield from _account("Target `final`, beyond those", jobs, self.final.is_complete)
        if self.looks and any(job.stage == "open_test" and job.state != "current" for job in jobs):
            yield "  It counts a new look if the data, the models or the choices have changed."


def status(folder: Path, configfile: Path | None = None) -> Status:
    folder, layout = folder.resolve(), Layout(folder)
    snakefile, configfile = _files_of(folder, configfile)
    default = _forecast(snakefile, folder, configfile, None)
    final: Forecast | HeldoutError
    try:
        final = _forecast(snakefile, folder, configfile, "final")
    except HeldoutError as error:
        final = error
    study = Study(folder)
    return Status(default, final, study.looks, len(study.tries()), is_held(layout))


def _files_of(folder: Path, configfile: Path | None) -> tuple[Path, Path | None]:
    """Return the Snakefile, and the config unless that Snakefile finds its own."""
    if configfile:
        require_file(configfile)
    elif not Layout(folder).config.is_file():
        raise HeldoutError(
            f"{folder} has no config.yaml. Run this in a study's folder, name its config with "
            "--configfile, or start a study with `heldout init`."
        )
    own = folder / "Snakefile"
    return own if own.is_file() else Path(SNAKEFILE), configfile and configfile.resolve()


def _forecast(snakefile: Path, folder: Path, config: Path | None, target: str | None) -> Forecast:
    for _ in range(3):
        try:
            return forecast(snakefile, folder, config, target)
        except FileNotFoundError:  # A run removed a result just as it was being hashed.
            continue
    return forecast(snakefile, folder, config, target)


def _account(title: str, jobs: list[PlannedJob], is_complete: bool) -> Iterator[str]:
    current, due, following = (
        [job for job in jobs if job.state == state] for state in ("current", "due", "following")
    )
    if not (due or following) and is_complete:
        yield f"{title}: all {counted(len(jobs), 'job')} are current."
        return
    total, more = (
        counted(len(jobs), "job"),
        only_if(following, f", and up to {len(following)} more"),
    )
    yield f"{title}: {len(current)} of {total} current, {len(due)} to run{more}."
    unfinished = {job.model for job in due + following if job.stage == "train"}
    if trained := [job for job in current if job.stage == "train" and job.model not in unfinished]:
        yield wrapped(f"Current: {_names(trained)}.", "  ")
    by_reason: dict[str, list[PlannedJob]] = {}
    for job in due:
        by_reason.setdefault(str(job.reason), []).append(job)
    for reason, its in list(by_reason.items())[:_REASONS_SHOWN]:
        yield wrapped(f"To run, because {reason}: {_names(its)}.", "  ")
    if len(by_reason) > _REASONS_SHOWN:
        yield f"  Others run for {counted(len(by_reason) - _REASONS_SHOWN, 'more reason')}."
    if following:
        yield wrapped(f"To run only if their inputs change: {_names(following)}.", "  ")
    if not is_complete:
        yield "  More jobs will be known once the values to leave out are listed."


def _names(jobs: list[PlannedJob]) -> str:
    """Name the stages and, since it is what takes time, each model that trains."""
    models = list(dict.fromkeys(str(j.model).partition("/")[0] for j in jobs if j.stage == "train"))
    others = list(dict.fromkeys(job.stage for job in jobs if job.stage != "train"))
    training = [f"train ({', '.join(models)})"] if models else []
    if len(others) > _NAMES_SHOWN + 1:
        others[_NAMES_SHOWN:] = [f"{len(others) - _NAMES_SHOWN} more stages"]
    return listed([*training, *others])


def _looks(looks: list[Look]) -> Iterator[str]:
    if not looks:
        yield "Looks: none is on record."
    for name, last in {look.external: look for look in looks}.items():
        count = len({look.look for look in looks if look.external == name})
        overlapping = count_looks(looks, last)
        yield (
            f"Looks at {f'the external set {name}' if name else 'the test set'}: {count}, last "
            f"opened on {last.opened[:10]}."
            + only_if(
                overlapping != count, f" Its latest rows were in {counted(overlapping, 'look')}."
            )
        )

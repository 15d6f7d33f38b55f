"""Snakemake as a child process: its progress, its errors, and stopping it with all its jobs."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from heldout.errors import HeldoutError
from heldout.progress import BAR
from heldout.storage.layout import Layout
from heldout.workflow import SNAKEFILE

# If a notebook's kernel dies, the run must not go on unseen and keep the study locked.
_START = (
    "from heldout.workflow.processes import end_with_parent; end_with_parent({parent}); "
    "from snakemake.cli import main; main()"
)
_SECONDS_TO_SAVE = 30
_JOB_DONE = re.compile(r"\[(\d+)/(\d+)\] (.*)")
_MESSAGE = re.compile(r"^Error: (.*?)(?=^WorkflowError|^Complete log|\Z)", re.M | re.S)
_LAST_LINES = 40


def run_snakemake(folder: Path, cores: int, targets: list[str]) -> None:
    command = [sys.executable, "-P", "-c", _START.format(parent=os.getpid()), *targets]
    command += ["--cores", str(cores)]
    if not (folder / "Snakefile").exists():
        command += ["--snakefile", SNAKEFILE, "--configfile", str(Layout().config)]
    environment = os.environ | {"MPLBACKEND": "agg", "PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # So that one signal reaches every job, and nothing else.
    ) as process:
        try:
            said = _show(process.stdout or [])
            process.wait()
        except BaseException:
            _stop(process)
            raise
    if process.returncode:
        found = _MESSAGE.search("".join(said))
        text = found[1] if found else "".join(["The run failed:\n", *said[-_LAST_LINES:]])
        raise HeldoutError(text.strip())


def _show(lines: Iterable[str]) -> list[str]:
    """Show the jobs as a bar, and print and return all other lines."""
    said = []
    with tqdm(total=0, leave=False, bar_format=BAR, file=sys.stdout) as bar:
        for line in lines:
            if job := _JOB_DONE.match(line):
                bar.total = int(job[2])
                bar.set_description_str(job[3], refresh=False)
                bar.update(int(job[1]) - bar.n)
            else:
                said.append(line)
                bar.write(line, file=sys.stdout, end="")
    return said


def _stop(process: "subprocess.Popen[str]") -> None:
    """Let training save its state. After a while, or at a second interrupt, kill what is left."""
    try:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.communicate(timeout=_SECONDS_TO_SAVE)  # Until no job has the pipe open.
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

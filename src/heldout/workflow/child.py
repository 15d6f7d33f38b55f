"""A run as a child of the Python interface: starting it, hearing from it, and stopping it.

The child sends its progress and errors as records, through a pipe of their own. What it prints is
passed on and never interpreted.
"""

import json
import os
import selectors
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TextIO

from heldout.errors import HeldoutError
from heldout.storage.layout import Layout
from heldout.workflow import SNAKEFILE
from heldout.workflow.processes import end_with_parent

_START = (
    "from heldout.workflow.child import attach; attach({parent}, {pipe}); "
    "from snakemake.cli import main; main()"
)
_SECONDS_TO_SAVE = 30
_LAST_LINES = 40
_to_parent: TextIO | None = None


class Progress(NamedTuple):
    done: int
    total: int
    job: str
    """What the job that has just ended did, if its rule says."""

    def __str__(self) -> str:
        return f"[{self.done}/{self.total}] {self.job}"


class Failure(NamedTuple):
    message: str


def attach(parent: int, pipe: int) -> None:
    """Call this in the child. If a notebook's kernel dies, the run must not go on unseen."""
    global _to_parent
    end_with_parent(parent)
    os.set_inheritable(pipe, False)
    _to_parent = os.fdopen(pipe, "w", buffering=1)


def tell_parent(event: Progress | Failure) -> bool:
    """Return whether there is one. A run from the terminal has none."""
    if _to_parent:
        print(json.dumps(event._asdict()), file=_to_parent)
    return bool(_to_parent)


def run_as_child(
    folder: Path, cores: int, targets: list[str], show: Callable[[Progress | str], None]
) -> None:
    """Run a study, and hand `show` its progress and each line that it prints."""
    events, childs_end = os.pipe()
    command = [sys.executable, "-P", "-c", _START.format(parent=os.getpid(), pipe=childs_end)]
    command += [*targets, "--cores", str(cores)]
    if not (folder / "Snakefile").exists():
        command += ["--snakefile", SNAKEFILE, "--configfile", str(Layout().config)]
    errors, last_lines = [], deque[str](maxlen=_LAST_LINES)
    with (
        os.fdopen(events, "rb"),
        os.fdopen(childs_end, "wb") as unused,
        subprocess.Popen(
            command,
            cwd=folder,
            env=os.environ | {"MPLBACKEND": "agg", "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[childs_end],
            start_new_session=True,  # So that one signal reaches every job, and nothing else.
        ) as process,
    ):
        try:
            unused.close()  # Or the pipe would never end.
            assert process.stdout
            for pipe, line in _lines_of(events, process.stdout.fileno()):
                if pipe != events:
                    last_lines.append(line)
                    show(line)
                elif "message" in (event := json.loads(line)):
                    errors.append(Failure(**event).message)
                else:
                    show(Progress(**event))
            process.wait()
        except BaseException:
            _stop(process)
            raise
    if process.returncode:
        raise HeldoutError("\n\n".join(errors) or "\n".join(["The run failed:", *last_lines]))


def _lines_of(*pipes: int) -> Iterator[tuple[int, str]]:
    """Yield each line with its pipe as it comes, until all are closed."""
    begun = dict.fromkeys(pipes, b"")
    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        while selector.get_map():
            for pipe in (key.fd for key, _ in selector.select()):
                if not (more := os.read(pipe, 2**16)):
                    selector.unregister(pipe)
                    more = b"\n" if begun[pipe] else b""
                *lines, begun[pipe] = (begun[pipe] + more).split(b"\n")
                yield from ((pipe, line.decode(errors="replace")) for line in lines)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """Let training save its state. After a while, or at a second interrupt, kill what is left."""
    try:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGTERM)
            process.communicate(timeout=_SECONDS_TO_SAVE)  # Until no job has the pipe open.
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

"""The warm process: it holds the imports, and each local job is a fork of it.

It is reached through a socket pair that has no address, and ends when the other end closes. It
only imports and forks, so no thread pool, CUDA context or code of the user's is ever inherited.
"""

import atexit
import gc
import importlib
import io
import os
import runpy
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
import weakref
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from heldout.storage.records import trace
from heldout.workflow.processes import end_with_parent

THREAD_KEYS = tuple(f"{name}_NUM_THREADS" for name in ("OMP", "GOTO", "OPENBLAS", "MKL", "NUMEXPR"))
_WHILE_IMPORTING = {
    **dict.fromkeys(THREAD_KEYS, "1"),
    "JE_ARROW_MALLOC_CONF": "background_thread:false",
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # The usual check for a GPU starts CUDA.
}
_LOADED_LATE = {
    "matplotlib": (
        "matplotlib.style",
        "matplotlib.backends.backend_agg",
        "matplotlib.backends.backend_svg",
    ),
    "pyarrow": ("pandas", "pyarrow.pandas_compat"),
    "scipy": ("scipy.optimize",),
    "heldout.training.optimizers": ("torch._dynamo",),  # Any optimizer loads it, in a second.
    "torch": ("torch.utils.serialization.config", "torch.profiler._cupti_monitor"),
}
_tried: set[str] = set()


class Request(NamedTuple):
    script: str
    folder: str
    environment: dict[str, str]
    modules: list[str]
    """What to import before the fork."""
    own_modules: list[str]
    """The names of the user's modules, which must not have been imported from elsewhere."""


def modules_beside(files: Iterable[str], study: Path) -> list[str]:
    """Return what a model's code can import from the study's folder, and from its own."""
    folders = {study, *(Path(file).parent for file in files if file.endswith(".py"))}
    modules = [path.stem for folder in folders for path in folder.glob("*.py")]
    return modules + [path.parent.name for each in folders for path in each.glob("*/__init__.py")]


class WarmProcess:
    """The run's end of it. It starts with the first job, and again if it was killed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.expected: list[str] = []
        """The modules of the jobs to come, which it imports while it has nothing else to do."""
        self._started: tuple[subprocess.Popen[bytes], socket.socket] | None = None

    def run(self, request: Request) -> int:
        """Run a job, and return its exit status. Any thread may call this."""
        ours, theirs = socket.socketpair()
        with Connection(ours.detach()) as job:
            with self._lock, theirs:
                self._hand_over(theirs)
            try:
                job.send(tuple(request))
                return int(job.recv())
            except (EOFError, ConnectionError):
                return -signal.SIGKILL

    def close(self) -> None:
        if self._started:
            process, line = self._started
            line.close()
            process.kill()  # It may be in the middle of an import.
            process.wait()
        self._started = None

    def _hand_over(self, job: socket.socket) -> None:
        if self._started:
            with suppress(ConnectionError):
                socket.send_fds(self._started[1], [b"."], [job.fileno()])
                return
        self.close()
        line, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), *self.expected]
            environment = os.environ | _WHILE_IMPORTING
            process = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=environment)
        self._started = process, line
        socket.send_fds(line, [b"."], [job.fileno()])


def _serve(line: socket.socket, expected: list[str]) -> NoReturn:
    # These reach the jobs too, and it is for the run to hear how those ended.
    handlers = {n: signal.signal(n, signal.SIG_IGN) for n in (signal.SIGINT, signal.SIGTERM)}
    ended, wake = socket.socketpair()
    wake.setblocking(False)
    signal.set_wakeup_fd(wake.fileno(), warn_on_full_buffer=False)
    handlers[signal.SIGCHLD] = signal.signal(signal.SIGCHLD, lambda *_: None)
    waiting = selectors.PollSelector()
    for source in (line, ended):
        waiting.register(source, selectors.EVENT_READ)
    jobs: dict[int, Connection] = {}

    while True:
        ready = [key.fileobj for key, _ in waiting.select(0 if expected else None)]
        if expected and not ready:
            _import([expected.pop(0)])
        if ended in ready:
            ended.recv(4096)
            _report_ends(jobs)
        if line not in ready:
            continue
        if not (descriptors := socket.recv_fds(line, 1, 1)[1]):
            _leave(0)
        job = Connection(descriptors[0])
        try:
            request = Request(*job.recv())
        except EOFError:
            _leave(0)
        _import(request.modules)
        parent = os.getpid()
        if not (pid := os.fork()):
            signal.set_wakeup_fd(-1)
            for number, handler in handlers.items():
                signal.signal(number, handler)
            for end in (line, ended, wake):
                end.close()
            for connection in (job, *jobs.values()):
                connection.close()
            end_with_parent(parent)
            _leave(_run(request))
        jobs[pid] = job


def _report_ends(jobs: dict[int, Connection]) -> None:
    for pid in list(jobs):
        has_ended, status = os.waitpid(pid, os.WNOHANG)
        if has_ended:
            with jobs.pop(pid) as job, suppress(ConnectionError):
                job.send(os.waitstatus_to_exitcode(status))


def _import(modules: list[str]) -> None:
    """Import what a job needs, and do once what each job would do on its first use of that."""
    if _tried.issuperset(modules):
        return
    gc.disable()
    # The second part is worked out only once the first has brought its libraries.
    later = (
        name for library, its in _LOADED_LATE.items() if library in sys.modules for name in its
    )
    for name in chain(modules, later):
        _tried.add(name)
        with suppress(Exception):  # The job will meet it again, and report it.
            importlib.import_module(name)
    if pydantic := sys.modules.get("pydantic"):
        trace({}, {})  # It looks the libraries' versions up.
        _build_validators(pydantic.BaseModel)
    for finalizer in weakref.finalize._registry:  # type: ignore[attr-defined]
        finalizer.atexit = False  # They are this process's, and torch's are slow.
    gc.freeze()  # Or each job's first collection would copy every page.
    gc.enable()


def _build_validators(base: Any) -> None:
    for model in base.__subclasses__():
        if model.__module__.startswith("heldout."):
            model.model_rebuild(raise_errors=False)
            _build_validators(model)


def _run(request: Request) -> int:
    """Become what `python script` would be, and return its exit status."""
    os.chdir(request.folder)
    os.environ.clear()
    os.environ.update(request.environment)
    # A library sizes its thread pools as it loads.
    if os.environ[THREAD_KEYS[0]] != "1" or not sys.modules.keys().isdisjoint(request.own_modules):
        os.execv(sys.executable, [sys.executable, request.script])
    tempfile.tempdir, sys.argv = None, [request.script]
    sys.path.insert(0, str(Path(request.script).parent))
    try:
        runpy.run_path(request.script, run_name="__main__")
    except SystemExit as stop:
        if not isinstance(stop.code, int | None):
            print(stop.code, file=sys.stderr)
            return 1
        return stop.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _leave(status: int) -> NoReturn:
    """End as Python does, but without taking the modules apart, which costs more than a job."""
    try:
        threading._shutdown()  # type: ignore[attr-defined]
        files = [each for each in gc.get_objects() if issubclass(type(each), io.IOBase)]
        atexit._run_exitfuncs()
        for file in (*files, sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                file.flush()
    finally:
        os._exit(status)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2:])

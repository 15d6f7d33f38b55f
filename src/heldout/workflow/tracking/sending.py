"""The job's end of tracking.

Each tracker's client runs in a process of its own. So it can't draw from the job's random
generators or change its logging, and training goes on when it hangs or crashes.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from heldout.config.stages import Training
from heldout.models.learner import Track
from heldout.phrases import setting
from heldout.storage.layout import split_name
from heldout.storage.parquet import read_table
from heldout.workflow.job import Job
from heldout.workflow.tracking import Member, Point, note_failure, require_extras

_SECONDS_TO_FINISH = 60


@contextmanager
def tracking(job: Job, trackers: Sequence[str]) -> Iterator[Track]:
    """Yield what a fit calls after each epoch."""
    require_extras(trackers)
    histories = job.outputs("history")
    if not (trackers and histories):
        yield lambda run, history: None
        return
    stored = {
        str(job.run_name / path.parent.relative_to(job.member.folder)): path for path in histories
    }
    sender = Sender(Member(str(job.run_name), list(stored), _settings(job)), trackers)
    with sender.running():
        yield sender.track
        # An earlier attempt may have finished a fit, and been killed before its curves were out.
        for run, path in stored.items():
            sender.send(run, read_table(path).to_pylist()[sender.sent[run] :])


class Sender:
    def __init__(self, member: Member, trackers: Sequence[str]) -> None:
        self.sent = Counter[str]()
        """How many epochs of each run."""
        self._writers: list[_Writer] = []
        for tracker in dict.fromkeys(trackers):
            try:
                self._writers.append(_Writer(tracker))
            except OSError as error:
                note_failure(tracker, str(error))
        self._tell(member)

    def track(self, run: str, history: Sequence[object]) -> None:
        """Send the epochs that are new. After a resume, that is all of them."""
        self.send(run, [vars(epoch) for epoch in history[self.sent[run] :]])

    def send(self, run: str, points: list[Point]) -> None:
        self.sent[run] += len(points)
        for point in points:
            self._tell([run, point])

    @contextmanager
    def running(self) -> Iterator[None]:
        """Wait for the writers at the end, but not after a signal."""
        try:
            yield
        except Exception:
            self._finish("failed")
            raise
        else:
            self._finish("finished")
        finally:
            for writer in self._writers:
                writer.stop()

    def _finish(self, how: str) -> None:
        self._tell(how)  # A loader's workers hold the pipe too, so closing it would say nothing.
        for writer in self._writers:
            writer.wait()

    def _tell(self, message: object) -> None:
        for writer in self._writers:
            writer.write(json.dumps(message).encode() + b"\n")


class _Writer:
    def __init__(self, tracker: str) -> None:
        self._tracker, self._unsent = tracker, bytearray()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "heldout.workflow.tracking.writing", tracker],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            # In a conda environment, only this path leads to heldout.
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(sys.path), "MLFLOW_DISABLE_TELEMETRY": "true"},
        )
        assert self._process.stdin
        self._pipe = self._process.stdin.fileno()
        os.set_blocking(self._pipe, False)

    def write(self, line: bytes) -> None:
        """Never wait. What the pipe doesn't take now goes with a later line."""
        self._unsent += line
        with suppress(BlockingIOError, BrokenPipeError):
            del self._unsent[: os.write(self._pipe, self._unsent)]

    def wait(self) -> None:
        try:
            printed, _ = self._process.communicate(bytes(self._unsent), _SECONDS_TO_FINISH)
        except subprocess.TimeoutExpired:
            note_failure(self._tracker, f"it was not done {_SECONDS_TO_FINISH} s after training")
            return
        if status := self._process.returncode:
            last_line = printed.decode(errors="replace").strip().rpartition("\n")[2]
            note_failure(self._tracker, last_line if status == 1 else f"exit status {status}")

    def stop(self) -> None:
        with self._process:
            self._process.kill()


def _settings(job: Job) -> dict[str, str]:
    keys = job.settings(Training).model.settings()
    train = {f"train.{key}": value for key, value in keys.pop("train").items()}
    place = {"split": split_name(job.key.split), "model": job.key.model, "seed": job.key.seed}
    return {key: setting(value) for key, value in (place | keys | train).items()}

"""Curves as TensorBoard's event files, in a folder for each run."""

import time

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from heldout.storage.layout import Layout
from heldout.workflow.tracking import Member, Point


class Curves:
    def __init__(self, member: Member, name: str) -> None:
        root = Layout().tensorboard
        for file in list((root / member.name).rglob("events.out.tfevents.*")):
            earlier = str(file.parent.relative_to(root))
            if earlier == name:
                file.write_bytes(b"")  # An open TensorBoard reads no further if its file is gone.
            elif member.is_replaced(earlier, by=name):
                file.unlink()
        self._writer = EventFileWriter(str(root / name))
        # This makes a TensorBoard that is already open forget the points of the emptied file.
        start = SessionLog(status=SessionLog.START)
        self._writer.add_event(Event(wall_time=time.time(), step=0, session_log=start))

    def add(self, points: list[Point]) -> None:
        for point in points:
            values = [
                Summary.Value(tag=k, simple_value=v) for k, v in point.items() if k != "epoch"
            ]
            summary = Summary(value=values)
            self._writer.add_event(
                Event(wall_time=time.time(), step=point["epoch"], summary=summary)
            )
        self._writer.flush()

    def end(self, *, has_failed: bool) -> None:
        self._writer.close()

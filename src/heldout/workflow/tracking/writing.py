"""The process that writes one job's curves to one tracker.

It reads lines of JSON: the member, then [run, point] for each epoch, then "finished" or "failed".
"""

import json
import os
import sys
from collections.abc import Iterator
from importlib import import_module
from itertools import groupby
from typing import Any

from heldout.workflow.processes import end_with_parent
from heldout.workflow.tracking import Member, Run


def write(kind: type[Run]) -> None:
    member = Member(*json.loads(sys.stdin.buffer.readline()))
    run, current = None, None
    for messages in _arrivals():
        ending = messages.pop() if isinstance(messages[-1], str) else None
        for name, its in groupby(messages, key=lambda message: message[0]):
            if run is None or name != current:
                if run:
                    run.end(has_failed=False)
                run, current = kind(member, name), name
            run.add([point for _, point in its])
        if ending:
            if run:
                run.end(has_failed=ending == "failed")
            return


def _arrivals() -> Iterator[list[Any]]:
    """Yield all the lines that are waiting, so that a slow tracker catches up in one call."""
    rest = b""
    while chunk := sys.stdin.buffer.read1(2**16):  # type: ignore[union-attr]
        *lines, rest = (rest + chunk).split(b"\n")
        if lines:
            yield list(map(json.loads, lines))


if __name__ == "__main__":
    end_with_parent(os.getppid())
    try:
        write(import_module(f"heldout.workflow.tracking.with_{sys.argv[1]}").Curves)
    except Exception as error:  # The job reports the last line.
        sys.exit(f"{type(error).__name__}: {error}".splitlines()[0][:200])

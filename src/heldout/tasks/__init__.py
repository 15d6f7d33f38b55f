"""What is predicted. Each folder here is a task, and `task.Task` has what each must provide."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from heldout.tasks.task import Task

KINDS = tuple(found.name for found in pkgutil.iter_modules(__path__) if found.ispkg)

if TYPE_CHECKING:
    TaskKind = str
else:
    TaskKind = Literal[KINDS]


def task_for(kind: str, **labels: Any) -> "Task":
    """Return a task of some kind, with its `classes` or `targets` once those are known."""
    task: Task = importlib.import_module(f"{__name__}.{kind}").TASK(kind=kind, **labels)
    return task

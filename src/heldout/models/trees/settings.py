"""What every kind of trees has, which is all that fitting needs to know of one."""

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Literal

from heldout.config.base import Keyword
from heldout.config.models import Params
from heldout.core.task import Task
from heldout.models.learner import Cost, Learner
from heldout.models.trees.params import CLASS_WEIGHTS

if TYPE_CHECKING:
    from heldout.models.trees.problem import Grown, Problem


class TreeSettings(Learner):
    target_scale: Keyword[Literal["linear", "log"]] = "linear"
    """`log` suits a [skewed target](models.md#skewed-targets) that is never negative. Predictions
    are still means, in the target's own units."""
    params: Params = {}
    """The library's [other parameters](models.md#other-parameters)."""

    tasks = ("binary", "multiclass", "regression", "survival", "competing_risks")
    stored = {"weights": "trees.zip", "run": "run.json"}
    missing_numbers = "set to the middle rank and flagged by an indicator"
    cost = Cost(mem_mb=2000, mb_per_minute=10)
    library: ClassVar[str]
    splits_categories: ClassVar[bool] = True
    """If not, a category that is not target encoded gets a 0/1 input per level."""

    @abstractmethod
    def grow(self, problem: "Problem", seed: int, threads: int) -> "Grown": ...

    @property
    def most_plain_levels(self) -> int | None:
        """A category with more levels than this is target encoded by heldout."""
        return None

    def check_task(self, task: Task) -> None:
        if self.target_scale == "log" and not task.predicts_a_mean:
            raise ValueError("target_scale: log is for regression. Remove it")

    @property
    def uses_preprocessing(self) -> bool:
        return False

    @property
    def libraries(self) -> list[str]:
        return [self.library]

    @property
    def has_class_weights(self) -> bool:
        return any(self.params.get(key) for key in CLASS_WEIGHTS)

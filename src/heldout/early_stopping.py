"""When to stop training. Keeping the best weights is another job: see `training.loop`."""

import math
from numbers import Integral, Real
from typing import Literal

from heldout.arguments import NOT_A_NUMBER, brief, require
from heldout.errors import HeldoutError


class EarlyStopping:
    """Stop after `patience` observations in a row that don't improve on the best one.

    Improvement is strict: `score > best + min_delta` in max mode, `score < best - min_delta`
    in min mode. With `patience=None` it never stops, and still tracks the best epoch.
    """

    best_score: float | None
    best_epoch: int | None
    last_epoch: int
    bad_epochs: int
    stopped: bool

    def __init__(
        self,
        patience: int | None = 10,
        min_delta: float = 0.0,
        mode: Literal["min", "max"] = "max",
    ) -> None:
        if patience is not None:
            require(
                "patience",
                patience,
                lambda n: _is_whole(n) and n >= 1,
                "a whole number from 1, or None",
            )
        require(
            "min_delta", min_delta, lambda x: math.isfinite(x) and x >= 0, "a finite number from 0"
        )
        require("mode", mode, lambda word: word in ("min", "max"), "'min' or 'max'")
        self.patience = patience
        self.min_delta = min_delta if isinstance(min_delta, Real) else float(min_delta)
        self.mode = mode
        self.reset()

    def reset(self) -> None:
        """Forget every observation."""
        self.best_score = self.best_epoch = None
        self.last_epoch = self.bad_epochs = 0
        self.stopped = False

    def __call__(self, score: float, epoch: int) -> bool:
        """Observe the validation score of an epoch, counted from 1, and say whether to stop."""
        if not (_is_whole(epoch) and int(epoch) > self.last_epoch):
            raise HeldoutError(
                f"Got epoch {brief(epoch)} where a whole number above {brief(self.last_epoch)} was "
                "due. Epochs count from 1 and must increase; call reset() to start again."
            )
        try:
            score = float(score)
        except NOT_A_NUMBER:
            is_finite = False
        else:
            is_finite = math.isfinite(score)
        if not is_finite:
            raise HeldoutError(
                f"The score of epoch {brief(epoch)} is {brief(score)}. Give a finite number."
            )
        if self.stopped:
            return True

        self.last_epoch = int(epoch)
        if self._improves(score):
            self.best_score, self.best_epoch, self.bad_epochs = score, self.last_epoch, 0
        else:
            self.bad_epochs += 1
        self.stopped = self.patience is not None and self.bad_epochs >= self.patience
        return self.stopped

    def _improves(self, score: float) -> bool:
        if self.best_score is None:
            return True
        if self.mode == "max":
            return score > self.best_score + self.min_delta
        return score < self.best_score - self.min_delta


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)

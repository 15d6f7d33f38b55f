"""The torch core: the loop, evaluation and checkpoints."""

from heldout.training.evaluation import evaluate

__all__ = ["evaluate"]

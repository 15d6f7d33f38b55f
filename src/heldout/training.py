"""A public import path."""

from heldout.learners.network.evaluation import evaluate

__all__ = ["evaluate"]

"""A public import path."""

from heldout.learners.network.stopping import EarlyStopping

__all__ = ["EarlyStopping"]

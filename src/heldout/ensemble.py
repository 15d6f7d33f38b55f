"""A public import path."""

from heldout.predictions.functions import ensemble_predictions

__all__ = ["ensemble_predictions"]

"""The models: built-in networks, users' networks, and scikit-learn estimators."""

from heldout.data.spec import InputColumn, Spec

__all__ = ["InputColumn", "Spec"]

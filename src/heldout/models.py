"""A public import path."""

from heldout.data.spec import InputColumn, Spec

__all__ = ["InputColumn", "Spec"]

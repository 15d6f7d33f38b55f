"""Metrics, their intervals, and paired comparisons."""

from heldout.metrics.functions import binary_metrics, bootstrap_intervals, delong_test

__all__ = ["binary_metrics", "bootstrap_intervals", "delong_test"]

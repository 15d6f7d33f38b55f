"""Simulations with a known truth, which `benchmarks.coverage` runs."""

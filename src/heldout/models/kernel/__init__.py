"""Kernel ridge regression on random features."""

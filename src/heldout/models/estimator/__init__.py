"""Estimators that have scikit-learn's interface."""

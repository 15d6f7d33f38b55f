"""Generalised linear models: logistic, multinomial and least-squares regression."""

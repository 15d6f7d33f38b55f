"""A published equation: its coefficients are given, and at most updated."""

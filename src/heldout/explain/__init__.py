"""Permutation importance and partial dependence. Both predict altered copies of held-out rows."""

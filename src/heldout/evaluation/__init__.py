"""Scoring a set of rows, and the ledger that counts the looks at a test set."""

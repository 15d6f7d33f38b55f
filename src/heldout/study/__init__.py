"""A study's folder: its receipts, its ledger, and whether its results are current."""

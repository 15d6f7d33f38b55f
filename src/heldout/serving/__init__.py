"""A final model apart from its study: what it consists of, and how it predicts new rows."""

"""The terms of an equation or a formula. Their text is parsed, and never run."""

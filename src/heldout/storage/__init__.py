"""Where a study keeps its files, and how they are written and read."""

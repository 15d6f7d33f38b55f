"""A partition's results across its splits, for people to read."""

"""What a split looks like, and what is wrong with it, before anything trains."""

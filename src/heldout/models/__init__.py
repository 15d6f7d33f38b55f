"""The models that a study can train."""

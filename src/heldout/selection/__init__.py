"""The choices that are made on validation data, and then frozen."""

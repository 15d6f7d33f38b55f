"""Predictions: their values and files, ours and other tools', and their averages."""

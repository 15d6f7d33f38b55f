"""The build_metrics stage: every predictor of a partition, scored and compared."""

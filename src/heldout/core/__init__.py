"""What every stage shares: samples with their outcome, the task, and predictions."""

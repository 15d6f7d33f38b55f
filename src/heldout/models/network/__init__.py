"""Networks: their kinds, the training loop, checkpoints and resuming."""

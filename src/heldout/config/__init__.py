"""The typed config. Each section has its own module, so a stage depends only on its own."""

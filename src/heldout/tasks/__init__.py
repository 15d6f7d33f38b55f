"""What is predicted: a module for each task, which binds its metrics, loss and figures.

Nothing imports these. Stages are handed a `core.task.Task`, from the registry beside it.
"""

"""`train.log`: a network's curves, for TensorBoard and MLflow.

Like all of `heldout.workflow`, this is in no job's digest, so a change here retrains nothing.
"""

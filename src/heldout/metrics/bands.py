"""Pointwise 95% bands around curves, with the trained models held fixed."""

from dataclasses import replace

import numpy as np

from heldout.arrays import Floats
from heldout.metrics.bootstrap import Bootstrap, Interval
from heldout.metrics.curves import Curve
from heldout.metrics.traces import Trace
from heldout.metrics.wilson import Wilson
from heldout.predictions.values import Predictions

MOST_RESAMPLES = 200
"""A band rests on a standard error, which needs far fewer than a percentile would."""


def bands_of(labels: Floats, predictions: Predictions, bootstrap: Bootstrap) -> dict[str, Curve]:
    task = predictions.task
    traces = {} if task.targets else task.traces(labels, predictions)
    if not (traces and bootstrap.resamples and bootstrap.freedom):
        return {}
    bootstrap = replace(bootstrap, resamples=min(bootstrap.resamples, MOST_RESAMPLES))
    chunks: dict[str, list[Floats]] = {name: [] for name in traces}
    for counts in bootstrap.counts():
        for name, trace in traces.items():
            chunks[name].append(trace.measure(counts))
    return {name: _band(its, np.vstack(chunks[name]), bootstrap) for name, its in traces.items()}


def _band(trace: Trace, resampled: Floats, bootstrap: Bootstrap) -> Curve:
    (values,) = trace.measure(np.ones((1, len(bootstrap.units))))

    def ends(at: int, error: float) -> Interval:
        if trace.sizes is None:
            return values[at] - bootstrap.critical * error, values[at] + bootstrap.critical * error
        size = trace.sizes[at] * bootstrap.n_units / len(bootstrap.units)
        return Wilson.of(values[at], (0, 1), error, size, bootstrap.freedom).interval()

    errors = enumerate(map(bootstrap.standard_error, resampled.T))
    known = {at: ends(at, error) for at, error in errors if error is not None}
    return {
        "x": trace.x[list(known)].tolist(),
        "low": [float(low) for low, _ in known.values()],
        "high": [float(high) for _, high in known.values()],
    }

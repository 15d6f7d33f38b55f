"""Samples from columns, through a file and the real reader."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from heldout.audit.splits import audit_split
from heldout.config.data import Data, Dialect
from heldout.config.split import Split
from heldout.reading.new_rows import read_external
from heldout.reading.samples import read_samples
from heldout.splits.methods import make_split


def plain(rows=200, **columns):
    """Return columns that no check objects to: noise `x` and alternating labels `y`."""
    return {"x": np.random.default_rng(7).normal(size=rows), "y": np.arange(rows) % 2} | columns


def samples_at(path, split=None, **data):
    """Read a file as a study with this `split` and these keys of `data` would."""
    columns = (split or Split()).columns
    return read_samples(Data(**{"path": path, "target": "y", "task": "binary"} | data), columns)


def samples_of(columns, split=None, **data):
    """Read a mapping of columns. The target is `y`, and binary, unless `data` says otherwise."""
    with tempfile.TemporaryDirectory() as folder:
        return samples_at(str(_written(columns, folder)), split, **data)


def as_values(samples):
    """Leave out how the file wrote them."""
    return replace(samples, schema=samples.schema.model_copy(update={"forms": {}}))


def external_of(columns, study):
    with tempfile.TemporaryDirectory() as folder:
        return read_external(_written(columns, folder), Dialect(), study)


def audit_of(columns, split=None, **data):
    """Read, split and audit."""
    split = split or Split()
    samples = samples_of(columns, split, **data)
    return audit_split(samples, make_split(samples, split), split)


def findings_of(audit, check):
    return [finding for finding in audit.findings if finding.check == check]


def frame_of(samples, assignment):
    """Return the samples beside their `partition`, by name, and the `unit` that they are in."""
    names = [("train", "validation", "test", "unused")[code] for code in assignment.partitions]
    return samples.table.to_pandas().assign(partition=names, unit=assignment.groups.to_pylist())


def split_frame(columns, split=None, number=0, **data):
    """Read and split."""
    split = split or Split()
    samples = samples_of(columns, split, **data)
    return frame_of(samples, make_split(samples, split, number))


def _written(columns, folder):
    path = Path(folder) / "table.csv"
    pd.DataFrame(columns).to_csv(path, index=False)
    return path

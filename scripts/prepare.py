"""Fit the preprocessing, and encode the training and validation rows."""

from typing import TYPE_CHECKING

from heldout.data.prepared import save_prepared
from heldout.data.preprocessing import Preprocessing
from heldout.data.samples import load_samples
from heldout.splits.assignment import Assignment
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = load_samples(job.input("samples"))
    assignment = Assignment.load(job.input("assignment"), samples)
    train, validation = (samples.where(assignment.rows(name)) for name in ("train", "validation"))
    preprocessing = Preprocessing.fit(train)
    preprocessing.save(job.output("preprocessing"), job.provenance)
    save_prepared(job.output("train"), train, preprocessing)
    save_prepared(job.output("validation"), validation, preprocessing)

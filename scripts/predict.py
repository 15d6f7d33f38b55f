"""Predict one set of rows with one member."""

from typing import TYPE_CHECKING

from heldout.config.stages import Predicting
from heldout.ensemble.grid import stored_fits
from heldout.ensemble.members import save_member
from heldout.ensemble.predicting import StoredMember
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(Predicting)
    samples = load_partition(job.input("samples"), job.input("assignment"), job.partition)
    fits = stored_fits(job.inputs, settings.columns)
    member = StoredMember(settings.kind, fits, settings.device, job.threads)
    predictions = member.predict(samples.table)
    job.require_the_opened_files()
    save_member(job.output("predictions"), samples, job.key, predictions, job.provenance)

"""Predict test or external rows with one member of the ensemble."""

from typing import TYPE_CHECKING

from heldout.config.stages import Predicting
from heldout.ensemble.members import MemberKey, save_member
from heldout.ensemble.predictor import Ensemble, Loader
from heldout.splits.assignment import load_partition
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(Predicting)
    samples = load_partition(job.input("samples"), job.input("assignment"), job.partition)
    member = Ensemble.load(job.input("model")).member(MemberKey.of(job.key))
    predictions = member.predict(samples.table, Loader(device=settings.device, threads=job.threads))
    job.require_the_opened_files()
    save_member(
        job.output("predictions"), samples, MemberKey.of(job.key), predictions, job.provenance
    )

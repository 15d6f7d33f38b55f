"""Predict held-out rows with each column permuted, with one model and seed in every split."""

from typing import TYPE_CHECKING

from heldout.config.stages import PredictingCopies
from heldout.explain.copies import MemberInSplits
from heldout.explain.importance import permuted_columns
from heldout.explain.rows import HeldOutRows
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(PredictingCopies)
    rows = HeldOutRows.load(job.inputs, settings.split, job.partition)
    member = MemberInSplits(job.key, settings.member, job.inputs, job.threads)
    predictions = member.predict(rows, permuted_columns)
    job.require_the_opened_files()
    member.save(job.output("predictions"), rows, predictions, job.provenance)

"""Predict held-out rows with each leading column at each value of its grid."""

from typing import TYPE_CHECKING

from heldout.config.stages import PredictingCopies
from heldout.explain.copies import MemberInSplits
from heldout.explain.dependence import Sweep
from heldout.explain.explanation import Explanation
from heldout.explain.rows import HeldOutRows
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(PredictingCopies)
    rows = HeldOutRows.load(job.inputs, settings.split, job.partition)
    sweep = Sweep.of(rows, Explanation.load(job.input("ranked")))
    member = MemberInSplits(job.key, settings.member, job.inputs, job.threads)
    predictions = sweep.predicted_by(member)
    job.require_the_opened_files()
    member.save(job.output("predictions"), rows, predictions, job.provenance)

"""Store a model that learns nothing, as if it were a fit."""

from typing import TYPE_CHECKING

from heldout.config.stages import Training
from heldout.core.samples import load_samples
from heldout.models.learner import as_learner
from heldout.models.members import write_member
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    learner, samples = as_learner(job.settings(Training).model), load_samples(job.input("samples"))
    context = job.fit_context(0, lambda name, history: None)
    write_member(learner, samples, job.member, context, job.provenance)

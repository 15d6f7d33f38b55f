"""Train one model with one seed."""

from typing import TYPE_CHECKING

from heldout.config.stages import Training
from heldout.data.prepared import load_prepared
from heldout.learners.learner import as_learner
from heldout.workflow.job import running
from heldout.workflow.tracking.sending import tracking

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job, tracking(job, snakemake.params.trackers) as track:
    learner = as_learner(job.settings(Training).model)
    train, validation = (
        load_prepared(job.input(name), *job.inputs(f"{name}_rows")).only(learner.columns)
        for name in ("train", "validation")
    )
    context = job.fit_context(snakemake.params.checkpoint_seconds, track)
    fitted = learner.fit(train, validation, context)
    fitted.save(job.member.folder, job.provenance)

"""Train one model with one seed."""

from typing import TYPE_CHECKING

from heldout.config.stages import Training
from heldout.data.prepared import load_prepared
from heldout.learners.learner import as_learner
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    learner = as_learner(job.settings(Training).model)
    train, validation = (
        load_prepared(job.input(name), *job.inputs(f"{name}_rows")).only(learner.columns)
        for name in ("train", "validation")
    )
    fitted = learner.fit(train, validation, job.fit_context(snakemake.params.checkpoint_seconds))
    fitted.save(job.member.folder, job.provenance)

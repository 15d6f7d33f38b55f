"""Train one model with one seed, on each inner fold if there are any."""

from typing import TYPE_CHECKING

from heldout.config.stages import Training
from heldout.models.learner import as_learner
from heldout.models.members import FoldTrainer
from heldout.models.prepared import load_prepared
from heldout.splits.inner import TrainingRows
from heldout.workflow.job import running
from heldout.workflow.tracking.sending import tracking

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job, tracking(job, snakemake.params.trackers) as track:
    learner = as_learner(job.settings(Training).model)
    context = job.fit_context(snakemake.params.checkpoint_seconds, track)
    if job.inputs("rows"):
        rows, is_averaged = TrainingRows.load(job.input("rows")), len(job.outputs("weights")) > 1
        FoldTrainer(learner, rows, context, lambda: job.provenance, is_averaged).train(job.member)
    else:
        train, validation = (
            load_prepared(job.input(name), *job.inputs(f"{name}_rows")).only(learner.columns)
            for name in ("train", "validation")
        )
        learner.fit(train, validation, context).save(job.member.folder, job.provenance)

"""Train one model with one seed, and predict its validation rows."""

from typing import TYPE_CHECKING

from heldout.config.stages import Training
from heldout.models.learner import as_learner
from heldout.models.members import train_member
from heldout.models.training_rows import TrainingRows
from heldout.workflow.job import running
from heldout.workflow.tracking.sending import tracking

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    if not job.take_over_a_twin():
        with tracking(job, snakemake.params.trackers) as track:
            settings, rows = job.settings(Training), TrainingRows(job.input("rows"))
            context = job.fit_context(snakemake.params.checkpoint_seconds, track)
            learner = as_learner(settings.model)
            train_member(
                learner, settings.design, rows, job.member, context, lambda: job.provenance
            )

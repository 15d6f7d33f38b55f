"""Train one model with one seed, on each inner fold."""

from typing import TYPE_CHECKING

from heldout.config.stages import Training
from heldout.learners.inner_folds import FoldTrainer
from heldout.learners.learner import as_learner
from heldout.splits.training_rows import TrainingRows
from heldout.workflow.job import running
from heldout.workflow.tracking.sending import tracking

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job, tracking(job, snakemake.params.trackers) as track:
    learner, rows = as_learner(job.settings(Training).model), TrainingRows.load(job.input("rows"))
    context = job.fit_context(snakemake.params.checkpoint_seconds, track)
    FoldTrainer(learner, rows, context, lambda: job.provenance).train(job.member)

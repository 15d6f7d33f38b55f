"""Make the choices for the mean of all splits."""

from typing import TYPE_CHECKING

from heldout.config.stages import Selecting
from heldout.ensemble.predictor import Ensemble
from heldout.ensemble.selection import pool_files
from heldout.reading.metric_columns import load_for_metrics
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    files = map(job.inputs, ("assignments", "selections", "ensembles"))
    settings = job.settings(Selecting)
    choices = pool_files(settings.select, load_for_metrics(job.input("samples"), settings), *files)
    choices.save(job.output("selection"), job.provenance)
    mean = choices.mean_of([Ensemble.load(path) for path in job.inputs("models")])
    mean.save(job.output("model"), job.provenance)

"""Choose one split's ensemble. A script named select.py would hide Python's own module."""

from typing import TYPE_CHECKING

from heldout.config.stages import Selecting
from heldout.core.samples import load_schema
from heldout.ensemble.grid import Grid
from heldout.ensemble.members import MemberKey, load_members, model_ensembles
from heldout.ensemble.predictor import StoredFits
from heldout.ensemble.selection import as_published, choose
from heldout.reading.metric_columns import load_for_metrics
from heldout.splits.assignment import partition_of
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(Selecting)
    if settings.published:
        task = load_schema(job.input("samples")).task
        selection = as_published(settings.select, task, settings.published, settings.outside)
        keys = [MemberKey(0, model, 0) for model in selection.weights]
    else:
        samples = load_for_metrics(job.input("samples"), settings)
        train, validation = (
            partition_of(samples, job.input("assignment"), partition)
            for partition in ("train", "validation")
        )
        predicted = load_members(job.inputs("members"), validation)
        selection = choose(
            settings.select,
            model_ensembles(predicted),
            validation.outcome,
            train.outcome,
            [Grid.load(path) for path in job.inputs("grids")],
            settings.class_weighted,
            settings.outside,
        )
        keys = list(predicted)
    selection.save(job.output("selection"), job.provenance)
    fits = StoredFits(job.inputs, settings.trained)
    members = [fits.member(key, selection.grids.get(key.model)) for key in keys]
    selection.ensemble_of(members).save(job.output("model"), job.provenance)

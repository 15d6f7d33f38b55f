"""Predict every split's test rows with one model and seed. Nothing scores them before `final`."""

from typing import TYPE_CHECKING

from heldout.config.stages import PredictingFolds
from heldout.core.samples import load_samples
from heldout.ensemble.grid import Grid
from heldout.ensemble.members import MemberKey, save_by_split
from heldout.ensemble.predictor import Loader, StoredFits
from heldout.splits.assignment import Assignment
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings, samples, tables = (
        job.settings(PredictingFolds),
        load_samples(job.input("samples")),
        {},
    )
    load = Loader(device=settings.device, threads=job.threads)
    fits, grids = StoredFits(job.inputs, settings.trained), job.inputs("grids")
    for split, assignment in enumerate(job.inputs("assignments")):
        key = MemberKey.of(job.key.model_copy(update={"split": split}))
        member = fits.member(key, Grid.load(grids[split]) if grids else None)
        rows = samples.where(Assignment.load(assignment, samples).rows("test"))
        tables[key.split] = member.predict(rows.table, load).to_table(rows.ids)
    save_by_split(job.output("predictions"), job.key, samples, tables, job.provenance)

"""List the coefficients of each glm."""

from typing import TYPE_CHECKING

from heldout.learners.glm.fitted import StoredGlm
from heldout.report.coefficients import write_coefficients
from heldout.selection.grid import Grid
from heldout.workflow.coefficients import ListingCoefficients
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings = job.settings(ListingCoefficients)
    winners = {grid.model: grid.winner for grid in map(Grid.load, job.inputs("grids"))}
    by_folder = {path.parent: path for path in job.inputs("weights")}
    split = job.layout.split(settings.split)
    models = {
        name: StoredGlm.load(by_folder[split.member(winners.get(name, name), 0).folder])
        for name in settings.models
    }
    write_coefficients(job.output("table"), models)

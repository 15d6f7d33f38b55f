"""Fit one estimator with one seed."""

from typing import TYPE_CHECKING

from heldout.config.models import Sklearn
from heldout.data.prepared import load_prepared
from heldout.learners.estimator.fitting import fit_member
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    model, train = Sklearn(**job.settings["model"]), load_prepared(job.input("train"))
    fitted, run = fit_member(model, job.seed, train, job.threads)
    fitted.save(job.output("estimator"), job.provenance)
    run.save(job.output("run"), job.provenance)

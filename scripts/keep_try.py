"""Put a try on record, and keep its predictions for the outer folds."""

from typing import TYPE_CHECKING

from heldout.config.stages import Trying
from heldout.study.tries import keep_try
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    files = job.users_files("files")
    tries, kept = keep_try(job.settings(Trying), job.inputs, files, job.layout)
    job.has_kept(kept)
    tries.save(job.output("tries"), job.provenance)

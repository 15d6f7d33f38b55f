"""Set apart the rows that training sees. Unless it runs in folds, also preprocess them."""

from typing import TYPE_CHECKING

from heldout.audit.record import load_passing_audit
from heldout.config.stages import Preparing
from heldout.features.preprocessing import Preprocessing
from heldout.models.prepared import save_prepared, save_rows
from heldout.splits.assignment import load_groups, load_partition
from heldout.splits.inner import TrainingRows
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    for audit in job.inputs("own_audit"):
        load_passing_audit(audit)
    files = job.input("samples"), job.input("assignment")
    if job.outputs("rows"):
        TrainingRows.of(*files).save(job.output("rows"))
    else:
        train = load_partition(*files, "train")
        preprocessing = Preprocessing.fit(train, job.settings(Preparing).named_levels)
        preprocessing.save(job.output("preprocessing"), job.provenance)
        save_prepared(job.output("train"), train, preprocessing)
        for path in job.outputs("train_rows"):
            save_rows(path, train, preprocessing, load_groups(*files, "train"))
        del train  # One partition in memory at a time.
        validation = load_partition(*files, "validation")
        save_prepared(job.output("validation"), validation, preprocessing)
        for path in job.outputs("validation_rows"):
            save_rows(path, validation, preprocessing, load_groups(*files, "validation"))

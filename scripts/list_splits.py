"""List the values that leave_out tests on."""

from typing import TYPE_CHECKING

from heldout.core.samples import load_samples
from heldout.splits.supplied import values_to_leave_out
from heldout.storage.files import write_json
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    samples = load_samples(job.input("samples"), columns=[])
    values = values_to_leave_out(samples.table[samples.schema.split_column])
    write_json(job.output("left_out"), {"values": values, "provenance": job.provenance})

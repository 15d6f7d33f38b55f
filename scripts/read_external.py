"""Read and audit an external set."""

from typing import TYPE_CHECKING

from heldout.audit.external import audit_external
from heldout.config.stages import ReadingExternal
from heldout.core.samples import load_samples
from heldout.reading.images import files_of
from heldout.reading.new_rows import read_external
from heldout.splits.methods import all_for_testing
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake, data="table") as job:
    settings = job.settings(ReadingExternal)
    study, split = load_samples(job.input("study_samples")), settings.split
    external = read_external(job.input("table"), settings.dialect, study)
    job.has_opened(files_of(external))
    assignment = all_for_testing(external, split)
    external.save(job.output("samples"), job.provenance)
    assignment.save(job.output("assignment"), job.provenance)
    audit_external(external, assignment, study, split).save(job.output("audit"), job.provenance)

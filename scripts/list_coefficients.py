"""List the coefficients of each glm, and the tests of its terms."""

from typing import TYPE_CHECKING

from heldout.models.glm.nested import all_tests
from heldout.report.runs import load_glms, load_inferences
from heldout.report.spreadsheets import write_coefficients, write_term_tests
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    write_coefficients(job.output("table"), load_glms(job.inputs))
    write_term_tests(job.output("tests"), all_tests(load_inferences(job.inputs)))

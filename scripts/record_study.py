"""Record the study."""

from typing import TYPE_CHECKING

from heldout.config.stages import Recording
from heldout.config.study import Config
from heldout.models.equation.checks import check_equations
from heldout.models.glm.checks import check_glms
from heldout.reading.study_record import record_study
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    config = job.settings(Recording).model_dump()
    check_glms(config["models"], job.input("samples"))
    check_equations(Config.model_validate(config), job.input("samples"))
    record_study(job.output("study"), config, job.input("samples"), job.provenance)

"""Record the study."""

from typing import TYPE_CHECKING

from heldout.config.data import Dialect
from heldout.config.stages import Recording
from heldout.config.study import Config
from heldout.models.column import check_columns, scores_as_is
from heldout.models.equation.checks import check_equations
from heldout.models.glm.checks import check_glms
from heldout.reading.study_record import record_study
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    config = job.settings(Recording).model_dump()
    check_glms(config["models"], job.input("samples"))
    typed = Config.model_validate(config)
    check_equations(typed, job.input("samples"))
    dialect = Dialect(**{key: config["data"][key] for key in Dialect.model_fields})
    check_columns(config["models"], job.input("samples"), dialect, "the data")
    as_is = scores_as_is(typed.column_scores(), job.input("samples"), dialect)
    record_study(job.output("study"), config, job.input("samples"), as_is, job.provenance)

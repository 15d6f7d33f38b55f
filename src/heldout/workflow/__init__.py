"""What the Snakemake rules call: the inputs and needs of a job, and its process.

Only `adapter` imports Snakemake, and nothing here decides a result.
"""

from heldout.errors import stop_on_windows
from heldout.storage.layout import HOME

__all__ = ["SNAKEFILE"]

stop_on_windows()

SNAKEFILE = str(HOME / "Snakefile")

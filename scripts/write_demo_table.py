"""Write the demo's table."""

from pathlib import Path
from typing import TYPE_CHECKING

from heldout.init.demo import write_demo_table

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

write_demo_table(Path(snakemake.output[0]))

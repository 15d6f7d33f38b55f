"""What the Snakemake rules call: settings per stage, receipts, and what a run shows.

Only `adapter` imports Snakemake, and nothing here decides a result.
"""

from pathlib import Path

from heldout.errors import stop_on_windows

__all__ = ["SNAKEFILE"]

stop_on_windows()

_package = Path(__file__).parents[1]
HOME = _package / "_workflow" if (_package / "_workflow").exists() else _package.parents[1]
"""The folder of the Snakefile, rules, scripts and profiles: in a wheel, or else in a clone."""
SNAKEFILE = str(HOME / "Snakefile")

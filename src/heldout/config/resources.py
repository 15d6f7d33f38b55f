"""A model's `resources`."""

from typing import Annotated

from pydantic import Field

from heldout.config.base import Count, Section, Text, Whole


class Resources(Section):
    threads: Count | None = None
    """CPU threads."""
    mem_mb: Count | None = None
    """Memory in MB."""
    runtime: Count | None = None
    """The time limit in minutes."""
    gpu: Annotated[Whole, Field(ge=0, le=1)] | None = None
    """1 asks for a GPU, which `device: auto` then uses. Default: 1 with `device: cuda` or
    a `gpu_model`."""
    gpu_model: Text | None = None
    """Slurm's name for a kind of GPU."""
    slurm_partition: Text | None = None
    """Default: the profile's."""
    slurm_extra: str | None = None
    """Further flags for sbatch."""

    def given(self) -> dict[str, int | str]:
        return self.model_dump(exclude_none=True)

"""Embed the texts or images of the study, or of an external set, with one frozen encoder."""

from typing import TYPE_CHECKING

from heldout.config.stages import Embedding
from heldout.encoders import Pretrained
from heldout.encoders.embedding import Embedder, embed_samples
from heldout.workflow.job import running

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with running(snakemake) as job:
    settings, name = job.settings(Embedding), Pretrained.load(job.input("encoder")).name
    embedder = Embedder(name, job.layout.folder, settings.device, job.threads, uses_cache=True)
    embed_samples(embedder, job.input("samples"), settings.roles, job.output("embedded"))

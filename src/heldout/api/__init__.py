"""The Python interface: a thin layer over `Study`, `init` and the Snakemake run."""

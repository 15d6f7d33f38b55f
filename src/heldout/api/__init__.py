"""The Python interface: a thin layer over the commands, the files and the Snakemake run."""

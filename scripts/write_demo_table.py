"""Write the Wisconsin breast cancer data (Wolberg, Street and Mangasarian) as a table."""

from typing import TYPE_CHECKING

from sklearn.datasets import load_breast_cancer

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

data = load_breast_cancer(as_frame=True)
table = data.data.assign(diagnosis=data.target_names[data.target])
table.index = [f"s{number:03}" for number in range(1, len(table) + 1)]
table.to_csv(snakemake.output[0], index_label="sample_id")

"""The demo's table: the Wisconsin breast cancer data (Wolberg, Street and Mangasarian)."""

from pathlib import Path

from sklearn.datasets import load_breast_cancer


def write_demo_table(path: Path) -> None:
    data = load_breast_cancer(as_frame=True)
    table = data.data.assign(diagnosis=data.target_names[data.target])
    table.index = [f"s{number:03}" for number in range(1, len(table) + 1)]
    table.to_csv(path, index_label="sample_id")

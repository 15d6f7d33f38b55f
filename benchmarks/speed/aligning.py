"""Averaging prediction files whose rows are in different orders."""

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.speed.timing import Bench, require_agreement
from heldout.ensemble import ensemble_predictions


def aligning(bench: Bench) -> None:
    rows, random = bench.size(1_000_000, 1_000), np.random.default_rng(0)
    ids = pd.Series([f"sample-{number:07}" for number in range(rows)])
    files = [bench.folder / f"predictions-{number}.parquet" for number in range(5)]
    for file in files:
        table = pd.DataFrame({"sample_id": ids, "probability": random.random(rows)})
        table.sample(frac=1, random_state=random).to_parquet(file, index=False)
    pa.set_cpu_count(1)

    def with_merges() -> pd.DataFrame:
        # As heldout does, it refuses repeated IDs, and sorts.
        merged, *others = map(pd.read_parquet, files)
        for number, other in enumerate(others):
            merged = merged.merge(
                other, "outer", "sample_id", suffixes=("", f"_{number}"), validate="one_to_one"
            )
        return merged.set_index("sample_id").mean(axis=1, skipna=False).to_frame("probability")

    def with_unchecked_merges() -> pd.DataFrame:
        merged, *others = map(pd.read_parquet, files)
        for number, other in enumerate(others):
            merged = merged.merge(other, on="sample_id", suffixes=("", f"_{number}"))
        return merged.set_index("sample_id").mean(axis=1).to_frame("probability")

    peers = {"pandas with checks": with_merges, "pandas without": with_unchecked_merges}
    rivals = {"heldout": lambda: ensemble_predictions(map(pd.read_parquet, files)), **peers}
    answers = bench.race(f"Aligning and averaging 5 files of {rows:,} IDs", rivals, rounds=3)
    ours = answers["heldout"].set_index("sample_id").reindex(ids)
    for peer in peers:
        require_agreement(ours, answers[peer].reindex(ids), 1e-12, peer)

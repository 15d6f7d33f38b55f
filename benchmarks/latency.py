"""How long a loaded export takes for one row, with the `quick` preset."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.datasets import load_breast_cancer

import heldout

CALLS = 200


def main() -> None:
    table = load_breast_cancer(as_frame=True).frame
    with tempfile.TemporaryDirectory() as folder:
        study = heldout.create(folder, table, "target", effort="quick")
        study.run(cores=2, final=True)
        model = heldout.load_model(study.export(Path(folder, "model")))
        warnings.simplefilter("ignore")
        times = []
        for row in range(CALLS):
            wall, cpu = time.perf_counter(), time.process_time()
            model.predict_proba(table[row : row + 1])
            times.append([time.perf_counter() - wall, time.process_time() - cpu])
    median, slow = 1000 * np.quantile(times, [0.5, 0.95], axis=0)
    for at, clock in enumerate(["elapsed", "CPU"]):
        print(f"One row, {clock}: median {median[at]:.1f} ms, 95th percentile {slow[at]:.1f} ms")


if __name__ == "__main__":
    main()

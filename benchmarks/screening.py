"""The AUC of a screened model on shuffled labels: `python -m benchmarks.screening [SHUFFLES]`.

It needs colon_genes.csv.gz in the folder that HELDOUT_DATA names.
"""

import math
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.metrics import roc_auc_score

from heldout.config.split import Split
from heldout.core.ids import SAMPLE_ID
from heldout.core.samples import Samples
from heldout.core.schema import Schema
from heldout.core.task import task_for
from heldout.features.preprocessing import Preprocessing
from heldout.models.glm.kind import Glm
from heldout.models.learner import FitContext
from heldout.models.members import train_member
from heldout.models.screening import screened
from heldout.models.training_rows import TrainingRows, save_training_rows
from heldout.splits.methods import make_split
from heldout.storage.layout import REFIT, MemberFolder

SPLIT = Split(inner_folds=5, refit=True)
MODEL = Glm(kind="glm", penalty="lasso", screen=50)


def cross_validated(model: Glm, samples: Samples, folder: Path) -> float:
    """Return the mean AUC of five folds of all rows."""
    paths = [folder / f"{name}.parquet" for name in ("rows", "samples", "assignment")]
    samples.save(paths[1], {})
    make_split(samples, SPLIT, REFIT).save(paths[2], {})
    save_training_rows(*paths, None)
    rows, member = TrainingRows(paths[0]), MemberFolder(folder / "member")
    design = SPLIT.design(REFIT, stops_early=False)[:-1]
    context = FitContext(0, 1, member.progress, str(folder), math.inf)
    train_member(model, design, rows, member, context, dict)
    risks = pd.read_parquet(member.out_of_fold).set_index(SAMPLE_ID)["probability"]
    folds = (rows.labelled(rows.fold(fit.fold)[1]) for fit in design)
    return np.mean([roc_auc_score(its.outcome.values, risks[its.ids.to_pylist()]) for its in folds])


def main(shuffles: int) -> None:
    table, found = pd.read_csv(Path(os.environ["HELDOUT_DATA"], "colon_genes.csv.gz")), []
    genes = {name: its.to_numpy(float) for name, its in table.select_dtypes("float").items()}
    schema = Schema(
        task=task_for("binary", classes=sorted(set(table["tissue"]))),
        targets=["tissue"],
        id=None,
        group=None,
        split_column=None,
        features=dict.fromkeys(genes, "numeric"),
        unlabelled=0,
        findings=[],
    )
    print(f"{len(table)} rows and {len(genes):,} columns, in {shuffles} shuffles")
    for seed in range(shuffles):
        labels = np.random.default_rng(seed).permutation(table["tissue"].tolist())
        ids = np.arange(len(table)).astype(str)
        samples = Samples(pa.table({SAMPLE_ID: ids, "tissue": labels, **genes}), schema)
        kept = screened(Preprocessing.fit(samples), MODEL, samples).for_model(MODEL.columns).sources
        before = replace(samples, schema=samples.schema.only(kept))
        with tempfile.TemporaryDirectory() as one, tempfile.TemporaryDirectory() as other:
            found.append(
                [
                    cross_validated(MODEL, samples, Path(one)),
                    cross_validated(MODEL, before, Path(other)),
                ]
            )
    for name, aucs in zip(["in each fit", "before the folds"], np.transpose(found), strict=True):
        error = aucs.std(ddof=1) / math.sqrt(shuffles)
        print(f"Screened {name}: mean AUC {aucs.mean():.3f}, standard error {error:.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)

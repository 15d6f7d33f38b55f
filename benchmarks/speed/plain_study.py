"""A study on Adult as one script, with skorch and scikit-learn, in two worker processes.

Usage: python -m benchmarks.speed.plain_study TABLE SEEDS EPOCHS RESAMPLES

It prints the ensemble's scores with their intervals as JSON. It does less than heldout: no audit,
no intervals for members, no calibration, no report, and nothing is stored.
"""

import json
import multiprocessing
import sys

import numpy as np
import pandas as pd
import skorch
import skorch.helper
import torch
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch import nn
from torch.utils.data import TensorDataset

from benchmarks.speed.plain_metrics import all_metrics

SCORED = ("validation", "test")
path, (seeds, epochs, resamples) = sys.argv[1], map(int, sys.argv[2:])

table = pd.read_csv(path)
train, validation = train_test_split(
    known := table[table["partition"] == "train"],
    test_size=0.15,
    stratify=known["income"],
    random_state=0,
)
parts = {"train": train, "validation": validation, "test": table[table["partition"] == "test"]}
labels = {name: (part["income"] == ">50K").to_numpy(np.int64) for name, part in parts.items()}
encoder = make_column_transformer(
    (StandardScaler(), make_column_selector(dtype_include="number")),
    remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
).fit(train.drop(columns=["income", "partition"]))
rows = {
    name: TensorDataset(
        torch.tensor(encoder.transform(part), dtype=torch.float32),
        torch.tensor(labels[name][:, None], dtype=torch.float32),
    )
    for name, part in parts.items()
}


def member(seed: int) -> dict[str, np.ndarray]:
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    network = nn.Sequential(
        *(nn.Linear(rows["train"].tensors[0].shape[1], 256), nn.ReLU(), nn.Dropout(0.1)),
        *(nn.Linear(256, 256), nn.ReLU(), nn.Dropout(0.1)),
        nn.Linear(256, 1),
    )
    best = {}

    class KeepBest(skorch.callbacks.Callback):
        def on_epoch_end(self, net: skorch.NeuralNet, **_: object) -> None:
            if net.history[-1, "valid_loss_best"]:
                best.update({name: value.clone() for name, value in network.state_dict().items()})

    skorch.NeuralNet(
        network,
        nn.BCEWithLogitsLoss,
        optimizer=torch.optim.AdamW,
        optimizer__fused=True,
        lr=1e-3,
        max_epochs=epochs,
        batch_size=256,
        iterator_train__shuffle=True,
        train_split=skorch.helper.predefined_split(rows["validation"]),
        callbacks=[KeepBest()],
        verbose=0,
    ).fit(rows["train"], None)
    network.load_state_dict(best)
    with torch.no_grad():
        logits = {name: network.eval()(rows[name].tensors[0])[:, 0] for name in SCORED}
    return {name: values.double().sigmoid().numpy() for name, values in logits.items()}


def resampled(name: str, scores: np.ndarray, seed: int) -> dict[str, float]:
    drawn = np.random.default_rng(seed).integers(len(scores), size=len(scores))
    return all_metrics(labels[name][drawn], scores[drawn])


with multiprocessing.get_context("fork").Pool(2) as pool:
    members, results = pool.map(member, range(seeds), chunksize=1), {}
    for name in SCORED:
        mean = np.mean([predicted[name] for predicted in members], axis=0)
        draws = pd.DataFrame(pool.starmap(resampled, [(name, mean, n) for n in range(resamples)]))
        results[name] = {
            "metrics": all_metrics(labels[name], mean),
            "intervals": draws.quantile([0.025, 0.975]).to_dict("list"),
            "members": [all_metrics(labels[name], predicted[name]) for predicted in members],
        }
print(json.dumps(results))

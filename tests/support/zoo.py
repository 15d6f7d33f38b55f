"""A study with a model of every kind."""

import numpy as np

from tests.support.studies import Study, patients

MINE = """
from torch import nn
from layers import block
from sizes import WIDTH

def build(spec, depth):
    print("building", spec.n_features)
    return nn.Sequential(block(spec.n_features, WIDTH * depth), nn.Linear(WIDTH * depth, 1))
"""
LAYERS = """
from torch import nn

def block(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs), nn.ReLU())
"""
MODELS = {
    "line": {"kind": "linear", "grid": {"train.lr": [1e-5, 0.02]}},
    "tabm": {"kind": "tabm", "heads": 2, "width": 8, "train": {"class_weight": "balanced"}},
    "mine": {
        "kind": "torch",
        "build": "mine.py:build",
        "params": {"depth": 2},
        "watch": ["layers.py", "scale.txt"],
    },
    "trees": {
        "kind": "sklearn",
        "estimator": "sklearn.ensemble.RandomForestClassifier",
        "params": {"n_estimators": 20},
    },
    "other": {
        "kind": "predictions",
        "validation": "other_validation.csv",
        "test": "other_test.csv",
        "id_column": "key",
        "value_column": "risk",
    },
}


def others_predictions(partition):
    rows = patients().query("part == @partition").sample(frac=1, random_state=0)
    return rows.assign(key=rows["id"], risk=1 / (1 + np.exp(-rows["a"])))[["key", "risk"]]


def build_zoo(folder):
    weights = dict.fromkeys(MODELS, 1) | {"mine": 2, "other": 0}
    study = Study.create(
        folder,
        models=MODELS,
        split={"method": "column", "column": "part"},
        select={"weights": weights, "calibration": "temperature", "threshold": "f1"},
    )
    for name, text in {"mine": MINE, "layers": LAYERS, "sizes": "WIDTH = 4\n"}.items():
        (study / f"{name}.py").write_text(text)
    (study / "scale.txt").write_text("1")
    study.write("other_validation.csv", others_predictions("validation"))
    (study / "output.txt").write_text(study.run().output)
    # Only now, since no run before `final` may need it.
    study.write("other_test.csv", others_predictions("test"))
    study.run("final")

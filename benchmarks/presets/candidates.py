"""The models that are compared on the choosing tables: the presets' own, and some alternatives."""

from heldout.init.costs import Shape
from heldout.init.presets import models_for, train_for

_SMALL = Shape(rows=1000, columns=20, evidence=1000)

TRAIN = train_for(_SMALL)
STANDARD = models_for("standard", _SMALL)
CANDIDATES = STANDARD | {
    "additive": STANDARD["lightgbm_smooth"] | {"leaves": 3, "learning_rate": 0.1},
    "plain_net": STANDARD["mlp"] | {"embeddings": "none"},
    "extra": {"kind": "forest", "trees": 100, "leaf_size": 1},
    "cat4": {"kind": "catboost", "depth": 4, "column_share": 1.0},
}
SETS = {
    "quick": list(models_for("quick", _SMALL)),
    **{f"with {name}": [*STANDARD, name] for name in CANDIDATES if name not in STANDARD},
    **{f"without {name}": [its for its in STANDARD if its != name] for name in STANDARD},
}

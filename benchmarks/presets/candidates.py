"""The models that are compared on the choosing tables: the presets' own, and some alternatives."""

from heldout.init.costs import Shape
from heldout.init.presets import models_for, train_for

_SMALL = Shape(rows=1000, columns=20, evidence=1000)
_STANDARD = models_for("standard", _SMALL)

TRAIN = train_for(_SMALL)
CANDIDATES = _STANDARD | {
    "tabm": models_for("thorough", _SMALL)["tabm"],
    "plain_net": _STANDARD["net"] | {"embeddings": "none"},
}
SETS = {
    "quick": list(models_for("quick", _SMALL)),
    "standard": list(_STANDARD),
    "standard with plain_net": [*_STANDARD, "plain_net"],
    "standard with tabm": [*_STANDARD, "tabm"],
}

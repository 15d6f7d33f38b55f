"""The simulated settings. The formula was chosen on `TUNING`, so the others are its test."""

from dataclasses import replace
from itertools import product

from benchmarks.simulations.cross_validation_studies import Setting


def quarter(which: int) -> list[Setting]:
    """Return a balanced quarter of all 144 combinations. No two quarters share a setting."""
    settings = []
    for cell, (rows, positives) in enumerate(product((100, 300, 2000), (0.1, 0.4, None))):
        for wide, unstable, strong, groups in product((0, 1), repeat=4):
            block = 2 * ((wide + unstable + strong) % 2) + (wide + groups) % 2
            if (block + cell) % 4 == which:
                learner, signal = ("ridge", "tree")[unstable], ("weak", "strong")[strong]
                settings.append(
                    Setting(rows, (5, 100)[wide], learner, signal, positives, bool(groups))
                )
    return settings


TUNING = [*quarter(0), Setting(2000, 100, "tree", "strong", 0.4, groups=True)]
MAIN = quarter(2)

_FEW = [
    Setting(100, 100, "ridge", "strong", 0.4),
    Setting(300, 5, "tree", "strong", 0.1),
    Setting(300, 5, "ridge", "strong", None),
]
_LARGER = [Setting(600, 5, "ridge", "strong", 0.4), Setting(600, 5, "tree", "strong", None)]


def _with(settings: list[Setting], **changes) -> list[Setting]:
    return [replace(setting, **changes) for setting in settings]


OTHERS = {
    **{f"1 x {folds} folds": _with(_FEW, repeats=1, folds=folds) for folds in (2, 3, 5, 10)},
    "10 x 5 folds": _with(_FEW, repeats=10),
    "10 repeats without folds": _with(_FEW, repeats=10, folds=None),
    "pure noise": _with(_FEW, signal="no"),
    "near-perfect models": [Setting(60, 5, "ridge", "near-perfect", 0.3, shared=0.999)],
    "near-identical models": _with(_FEW[::2], shared=0.995),
    "5 sites that are alike": _with(_LARGER, kind="sites", repeats=1),
    "5 sites that differ": _with(_LARGER, kind="sites", repeats=1, between=0.4),
    "12 sites that differ": _with(_LARGER, kind="sites", repeats=1, folds=12, between=0.4),
    "30 sites that are alike": [
        Setting(900, 100, "ridge", "weak", 0.4, kind="sites", repeats=1, folds=30)
    ],
    "5 periods that are alike": _with(_LARGER, kind="periods", repeats=1),
    "5 periods that differ": _with(_LARGER, kind="periods", repeats=1, between=0.4),
}
EVERY_METRIC = [
    Setting(100, 5, "ridge", "strong", 0.2),
    Setting(300, 5, "tree", "strong", 0.4, groups=True),
    Setting(100, 5, "ridge", "strong", None, groups=True),
]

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


_IN_OTHER_DESIGNS = [
    Setting(200, 20, "ridge", "weak", 0.3),
    Setting(200, 20, "ridge", "no", 0.3),
    Setting(400, 20, "tree", "strong", 0.3),
    Setting(150, 60, "ridge", "strong", None),
    Setting(400, 3, "ridge", "strong", 0.3),
]
TUNING = [
    *quarter(0),
    Setting(2000, 100, "tree", "strong", 0.4, groups=True),
    Setting(100, 5, "ridge", "no", 0.4),
    Setting(300, 5, "ridge", "no", 0.1),
    Setting(300, 20, "ridge", "no", 0.4),
    Setting(300, 20, "tree", "no", 0.4),
    Setting(1000, 20, "ridge", "no", 0.4),
    Setting(100, 20, "ridge", "no", None),
    Setting(300, 2, "ridge", "no", 0.4),
    Setting(120, 10, "stack", "weak", 0.4),
    Setting(120, 10, "stack", "strong", None),
    Setting(400, 10, "stack", "no", 0.4),
    Setting(400, 10, "stack", "strong", 0.2),
    *(
        replace(setting, repeats=repeats, folds=folds)
        for repeats, folds in ((1, 2), (3, 2), (3, 3), (1, 10), (3, 10), (10, None), (10, 5))
        for setting in _IN_OTHER_DESIGNS
    ),
]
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
    "init, 10 repeats": [
        Setting(150, 8, "stack", "no", 0.4, repeats=10),
        Setting(150, 8, "stack", "strong", 0.3, repeats=10),
        Setting(150, 20, "stack", "weak", None, repeats=10),
    ],
    "init, 3 repeats": [
        Setting(500, 20, "stack", "weak", 0.3),
        Setting(500, 8, "stack", "strong", 0.15, groups=True),
        Setting(500, 20, "stack", "strong", None),
    ],
    "init, 1 repeat": [
        Setting(500, 20, "stack", "no", 0.3, repeats=1),
        Setting(500, 20, "stack", "weak", 0.3, repeats=1),
        Setting(2500, 20, "stack", "strong", 0.15, repeats=1),
        Setting(2500, 8, "stack", "weak", None, repeats=1),
    ],
    **{f"1 x {folds} folds": _with(_FEW, repeats=1, folds=folds) for folds in (2, 3, 5, 10)},
    **{f"{repeats} x 5 folds": _with(_FEW, repeats=repeats) for repeats in (2, 10)},
    "10 repeats without folds": _with(_FEW, repeats=10, folds=None),
    "pure noise": _with(_FEW, signal="no"),
    "pure noise, 1 repeat": _with(_FEW, signal="no", repeats=1),
    "near-perfect models": [Setting(60, 5, "ridge", "near-perfect", 0.3, shared=0.999)],
    "near-identical models": _with(_FEW[::2], shared=0.995),
    "5 periods that are alike": _with(_LARGER, kind="periods", repeats=1),
    "5 periods that differ": _with(_LARGER, kind="periods", repeats=1, between=0.4),
}
EVERY_METRIC = [
    Setting(100, 5, "ridge", "strong", 0.2),
    Setting(300, 5, "tree", "strong", 0.4, groups=True),
    Setting(100, 5, "ridge", "strong", None, groups=True),
]

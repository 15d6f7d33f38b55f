"""Files of earlier formats, upgraded in memory as they are read.

Nothing is rewritten on disk. So a stored file keeps the hash that its receipt has, a read-only
study opens, and a kill can't leave one half migrated. The rest of heldout knows only the present
format: all that an old file needs is here, as functions of plain values.

Several releases wrote format 1, and each added keys. So its functions go by the keys they find.
"""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from heldout.errors import HeldoutError

FORMAT = 2

Content = dict[str, Any]
"""A JSON file, a ledger's line, a checkpoint, or the header of a table or an archive."""


class LaterFormatError(HeldoutError):
    """A later heldout wrote the file. Unlike a damaged one, it must not be made again."""


def upgraded(content: Content, path: Path) -> Content:
    """Return what was read from `path` in the present format, or refuse it."""
    found = content.get("format") if isinstance(content, dict) else None
    if found == FORMAT:
        return content
    if found == 1:
        upgrade = _receipt if "recipe" in content else _FROM_FORMAT_1.get(path.name)
        return (upgrade(content, path) if upgrade else content) | {"format": FORMAT}
    if isinstance(found, int) and found > FORMAT:
        raise LaterFormatError(
            f"{path} has format {found}, and this heldout reads formats up to {FORMAT}. "
            "A later heldout wrote it, so upgrade."
        )
    raise HeldoutError(f"{path} has no format number, so it is damaged or is not from heldout.")


# Receipts

_RENAMED_STAGES = {
    "open_external": "open_test",
    "predict_external": "predict",
    "ensemble_external": "ensemble",
    "build_external_metrics": "build_metrics",
    "report_external": "report",
}


def _receipt(receipt: Content, path: Path) -> Content:
    """A run leaves the receipts of a renamed stage where they were, so each gets an `age`."""
    recipe = receipt["recipe"]
    is_moved = recipe["stage"] in _RENAMED_STAGES or path.name == "open_test.json"
    recipe["stage"] = _RENAMED_STAGES.get(recipe["stage"], recipe["stage"])
    if recipe["stage"] == "pool_metrics":  # It had settings and names of inputs of its own.
        names = {"assignments": "assignment", "selections": "selection", "ensembles": "ensemble"}
        receipt["inputs"] = {names.get(name, name): its for name, its in receipt["inputs"].items()}
        recipe["settings"] = recipe["settings"]["scoring"] | {"split": recipe["settings"]["split"]}
    return receipt | {"age": 2 if is_moved else 1}


# The ledger. Receipts hold digests of its lines, so a line's values are never upgraded.


def overlap_by_ids(one: Content, other: Content) -> bool:
    """Judge two lines without `shares_rows` as they were judged in the reports made of them."""
    if set(one["targets"]).isdisjoint(other["targets"]):
        return False
    if one["ids"] is not None and other["ids"] is not None:
        return not set(one["ids"]).isdisjoint(other["ids"])
    return bool(one["external"] == other["external"])


# Scores

_TIED_TIMES = (
    "Its Brier score, IPA, AUC and Uno's C were wrong where an event shared its time with a "
    "censored row or the horizon, and their definitions have been corrected."
)
_RARE_LEVELS = "Its rare levels were subgroups of their own, and are now pooled as (other)."
_BASELINE = "Its baseline shared the ensemble's threshold, and now guesses the commoner class."
_BANDS = "Its numeric subgroups were cut in each split, and are now cut once for all splits."
_REDEFINED = "An earlier release scored this study. {} Run the study again for the present values."


def _metrics(metrics: Content, path: Path) -> Content:
    """Add `redefined`: patterns for the numbers that now come out otherwise, each with a note."""
    provenance, redefined = metrics["provenance"], {}
    scoring = provenance["settings"].get("scoring", provenance["settings"])
    if "definitions" not in provenance:
        redefined["*.(other).*"] = _RARE_LEVELS
        if metrics["task"] == "survival":
            names = ("brier_score", "ipa", "roc_auc", "uno_c")
            redefined |= {f"*.{name}": _TIED_TIMES for name in names}
    if "baseline_shares_the_threshold" not in scoring:
        redefined["baseline.*"] = _BASELINE
    if "bands_from_all_rows" not in scoring and scoring.get("splits_share_rows"):
        redefined["slices.*"] = _BANDS
    notes = {pattern: _REDEFINED.format(why) for pattern, why in redefined.items()}
    return metrics | {"redefined": notes}


def metrics_of_all_splits(summary: Content, first: Content) -> Content:
    """The first release kept the means over splits only in summary.json.

    `first` is the metrics.json of split 0. What has no mean is left empty.
    """

    def score(predictor: str, model: str | None = None, seed: str | None = None) -> Content:
        wanted = "mean", predictor, model, seed and int(seed.removeprefix("seed-"))
        own, *targets = (
            row
            for row in summary["rows"]
            if (row["split"], row["predictor"], row["model"], row["seed"]) == wanted
        )
        return {**own, "targets": {row["target"]: row for row in targets} or None}

    models = {
        name: {
            "ensemble": score("model", name),
            "members": {seed: score("member", name, seed) for seed in model["members"]},
            **{key: score(key, name)["metrics"] for key in ("mean", "sd")},
            "stopping": None,
        }
        for name, model in first["models"].items()
    }
    return {
        **first,
        **{key: score(key) for key in ("ensemble", "equal_weight", "baseline")},
        **{key: summary[key] for key in ("best_model", "comparisons", "notes")},
        **{key: {} for key in ("slices", "curves", "undefined")},
        **{key: [] for key in ("gains", "worst_errors", "disagreements")},
        "models": models,
        "splits": len(summary["splits"]),
        "times_scored": None,
    }


# Fits


def _estimator(header: Content, path: Path) -> Content:
    """Estimators used to get the study's own class numbers, and never a table."""
    return {"classes": [None] * (len(header["task"]["targets"]) or 1), "frames": None} | header


def _trees(archive: Content, path: Path) -> Content:
    """`archive` is the header of trees.zip, with the bytes of each target's trees as `files`."""
    archive["coding"] = {"pooled": [], "periods": {}, "flagged": None} | archive["coding"]
    return _forest(archive) if archive["model"]["kind"] == "forest" else archive


def _forest(archive: Content) -> Content:
    """A forest used to flag the blanks of some inputs itself. Now its coding flags them."""
    import numpy as np  # Planning a run reads receipts, and starts faster without.

    coding, files = archive["coding"], archive["files"]
    if coding["flagged"] is None:
        coding["flagged"] = list(range(len(coding["ranks"])))
    for at, target in enumerate(archive["targets"]):
        if stored := files.get(f"target-{at}"):
            nodes = dict(np.load(io.BytesIO(stored), allow_pickle=False))
            # The inputs are the categories, the numbers, any molecule, and then the flags.
            width, first_number = target["n_inputs"], _width_of(target["categories"]["each"])
            places = np.r_[:width, width + nodes.pop("flagged") - first_number]
            nodes["columns"] = places[nodes["columns"]].astype(np.int32)
            np.savez(file := io.BytesIO(), **nodes)
            files[f"target-{at}"] = file.getvalue()
    return archive | {"probe": None}  # Its made-up rows had blanks, which no longer reach a forest.


def _width_of(categories: list[Content]) -> int:
    return sum(
        len(each["effects"][0]) if each["form"] == "target" else _one_hot_width(each["n_levels"])
        for each in categories
    )


def _one_hot_width(levels: int) -> int:
    return 1 if levels == 2 else levels


_FROM_FORMAT_1: dict[str, Callable[[Content, Path], Content]] = {
    "estimator.skops": _estimator,
    "metrics.json": _metrics,
    "trees.zip": _trees,
}
"""By the file's name. Any other file has kept its shape."""

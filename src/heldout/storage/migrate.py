"""Files of earlier formats, upgraded in memory as they are read.

Nothing is rewritten on disk. So a stored file keeps the hash that its receipt has, a read-only
study opens, and a kill can't leave one half migrated. The rest of heldout knows only the present
format: what an old file needs is here, as functions of plain values. They spell paths and keys
themselves, since those of format 1 stay as they were when `Layout` or a record changes.

Several releases wrote format 1, and each added keys. So its functions go by the keys they find.
"""

import io
import json
import re
from collections.abc import Callable
from itertools import cycle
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


def implied(path: Path) -> Content | None:
    """Return what a missing file would hold, if it is one that format 1 did without."""
    if path.name == "model.json":
        selection = _of_format_1(path.with_name("selection.json"))
        if "weights" in selection:
            return _split_model(selection, path.parent) | {"format": FORMAT}
    if path.name == "metrics.json":
        summary = _of_format_1(path.with_name("summary.json"))
        first = _of_format_1(path.parent.parent / "split-0" / path.parent.name / path.name)
        if first and len(summary.get("splits", ())) > 1 and "samples" not in summary:
            return _metrics_of_all_splits(summary, first) | {"format": FORMAT}
    return None


def _of_format_1(path: Path) -> Content:
    content = _read(path) if path.is_file() else {}
    return content if content.get("format") == 1 else {}


def _read(path: Path) -> Content:
    content: Content = json.loads(path.read_bytes())
    return content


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
    if recipe["stage"] == "record_study":
        receipt["defaults"] = _earlier_defaults(recipe["settings"])
    return receipt | {"age": 2 if is_moved else 1}


def _earlier_defaults(config: Content) -> Content:
    """RMSE was the default metric for several regression targets too."""
    return {"select": {"metric": "rmse"}} if config["select"]["metric"] == "rmse" else {}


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
_SITES = "It took the plain mean of the left-out sites, which a meta-analysis now pools."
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
    split = provenance["settings"].get("split") or {}
    if split.get("method") == "leave_out" and metrics["partition"] == "test":
        numbers = ("*.metrics.*", "models.*.mean.*", "models.*.sd.*")
        redefined |= dict.fromkeys(numbers, _SITES)
    notes = {pattern: _REDEFINED.format(why) for pattern, why in redefined.items()}
    return metrics | {"redefined": notes}


def _metrics_of_all_splits(summary: Content, first: Content) -> Content:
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


# model.json


def _split_model(selection: Content, folder: Path) -> Content:
    """A split had no model.json. The receipts of its validation predictions name the fits."""
    receipts = folder.parent / "receipts"
    members = []
    for name in _read(receipts / "select" / f"{folder.name}.json")["inputs"]["members"]:
        model, seed = Path(name).parent.name, Path(name).stem
        receipt = _read(receipts / "predict" / folder.name / "validation" / model / f"{seed}.json")
        fits = _fits_of(receipt, selection.get("grids", {}).get(model), receipts)
        split, number = folder.name.removeprefix("split-"), seed.removeprefix("seed-")
        members.append({"split": split, "model": model, "seed": number, "fits": fits})
    predictor = _ensemble(selection, members, selection["weights"], "results/")
    return _with_choices(predictor, selection)


def _fits_of(predicting: Content, grid: Content | None, receipts: Path) -> list[Content]:
    """Return the fits of the candidates that went on. Several may share one preprocessing."""
    files, shared = (predicting["inputs"].get(role, []) for role in ("weights", "preprocessing"))
    fits = []
    for weights, preprocessing in zip(files, cycle(shared)):
        split, candidate, seed = re.findall(r"^results/([^/]+)/runs/(.+)/(seed-\d+)/", weights)[0]
        shares = (grid.get("shares") or {grid["winner"]: 1.0}) if grid else {candidate: 1.0}
        if candidate in shares:
            training = _read(receipts / "train" / split / candidate / f"{seed}.json")
            model = training["recipe"]["settings"]["model"]
            columns = {key: model[key] for key in ("features", "exclude") if key in model}
            fit = {"kind": model["kind"], "weights": weights, "preprocessing": preprocessing}
            fits.append(fit | {"columns": columns, "share": shares[candidate]})
    return fits


def _exported_model(export: Content, path: Path) -> Content:
    """An export listed the members that have weight, and the choices of each split."""
    splits: dict[str, list[Content]] = {}
    for member in export["members"]:
        fits = [fit | {"kind": member["kind"]} for fit in member["fits"]]
        splits.setdefault(f"split-{member['split']}", []).append(member | {"fits": fits})
    parts = {}
    for (name, members), selection in zip(splits.items(), export["selections"], strict=True):
        weights = {model: weight for model, weight in selection["weights"].items() if weight}
        parts[name] = _ensemble(selection, members, weights, "fits/")
    has_dataset = any(member["has_dataset"] for member in export["members"])
    columns = export["inputs"]["columns"]  # An array's columns used to come by their types.
    by_type = [*columns["features"], *columns["text"], *filter(None, [columns["smiles"]])]
    export["inputs"].setdefault("order", by_type)
    return (
        export
        | _with_choices(_average("splits", parts), export["choices"])
        | {"has_dataset": has_dataset, "fits_folder": "fits"}
    )


def _ensemble(selection: Content, members: list[Content], weights: Content, start: str) -> Content:
    """Return one split's predictor. `start` is the folder that its paths no longer name."""
    seeds: dict[str, Content] = {model: {} for model in weights}
    for member in members:
        fits, shares = {}, {}
        for fit in member["fits"]:
            files = {key: fit[key].removeprefix(start) for key in ("weights", "preprocessing")}
            name = files["weights"]
            fits[name], shares[name] = fit | files | {"node": "fit"}, fit["share"]
        node = {"node": "member", "fits": _average("fits", fits, shares) if fits else None}
        seeds[member["model"]][f"seed-{member['seed']}"] = member | node
    models = {model: _average("seeds", its) for model, its in seeds.items()}
    mean = _average("models", models, weights)
    return {"node": "calibrated", "calibration": selection["calibration"], "predictor": mean}


def _average(over: str, parts: Content, weights: Content | None = None) -> Content:
    weights = weights or dict.fromkeys(parts, 1.0)
    return {"node": "average", "over": over, "weights": weights, "parts": parts}


def _with_choices(predictor: Content, choices: Content) -> Content:
    return {"predictor": predictor} | {key: choices.get(key) for key in ("threshold", "conformal")}


_FROM_FORMAT_1: dict[str, Callable[[Content, Path], Content]] = {
    "estimator.skops": _estimator,
    "metrics.json": _metrics,
    "model.json": _exported_model,
    "trees.zip": _trees,
}
"""By the file's name. Any other file has kept its shape."""

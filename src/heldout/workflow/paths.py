"""The files of a study's models, as lists that come from the config and never from the disk."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from heldout.config.models import ImportedPredictions, Model, Sklearn
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.workflow.settings import Wildcards

RUNS = "results/split-{split}/runs"


def members(config: Config, folder: str, models: Iterable[str] | None = None) -> list[str]:
    names = config.models if models is None else models
    return [f"{folder}/{m}/seed-{seed}.parquet" for m in names for seed in config.seeds_of(m)]


def names_where(config: Config, is_wanted: Callable[[Model], bool]) -> str:
    """Return a wildcard's pattern for some models and their candidates."""
    names = [name for name in config.models if is_wanted(config.model(name))]
    return "|".join(f"{name.replace('.', '[.]')}(?:/[^/]+)?" for name in names) or "(?!)"


def weights(config: Config, wildcards: Wildcards) -> dict[str, Any]:
    """Return the inputs that make a member. With a grid, it is one of the candidates'."""
    name, runs = wildcards["model"], RUNS.format(**wildcards)
    if "/" in name and wildcards.get("partition") != "validation":
        raise HeldoutError(f"{name} is a candidate. Only a grid's winner meets a test set.")
    file = "estimator.skops" if isinstance(config.model(name), Sklearn) else "best.pt"
    return {
        "weights": [f"{runs}/{c}/seed-{wildcards['seed']}/{file}" for c in config.candidates(name)],
        "grid": [f"{runs}/{name}/grid.json"] if name in config.grids else [],
    }


def own_files(config: Config, name: str) -> list[str]:
    """Return the user's code and watched files of a model or a candidate."""
    models = map(config.model, config.candidates(name))
    files = {
        file
        for model in models
        if not isinstance(model, ImportedPredictions)
        for file in model.files
    }
    return sorted({str(Path(file)) for file in files})


def resource_keys(config: Config) -> set[str]:
    models = config.all_candidates().values()
    return {
        key for m in models if not isinstance(m, ImportedPredictions) for key in m.resources.given()
    }


def deciding_files(config: Config, splits: Iterable[int], external: str | None) -> list[str]:
    """Return the user's files, besides the data, that decide a test set's predictions."""
    files = {file for name in config.models for file in own_files(config, name)}
    for split in splits:
        for model in config.models.values():
            if isinstance(model, ImportedPredictions):
                files |= {model.file("validation", split), model.file("test", split, external)}
    return sorted(files)

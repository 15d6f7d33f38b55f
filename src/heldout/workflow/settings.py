"""The part of the config that each stage sees. A job reruns when its part changes.

Each function takes the config and a job's wildcards, and returns plain values.
"""

from collections.abc import Mapping
from typing import Any

from heldout.config.data import Dialect
from heldout.config.models import ImportedPredictions, Model, Network, Sklearn, settings_of
from heldout.config.study import Config
from heldout.storage.files import digest
from heldout.tasks.metric_names import DECIDED, mode_of

Wildcards = Mapping[str, str]
Settings = dict[str, Any]

_NO_NEW_LOOK: Any = {
    **dict.fromkeys(["workers", "external", "resources", "conda"], True),
    "train": {"device", "checkpoint_seconds"},
}
_CLASS_WEIGHT_KEYS = (
    "class_weight",
    "class_weights",
    "auto_class_weights",
    "scale_pos_weight",
    "is_unbalance",
)


def nothing(config: Config, wildcards: Wildcards) -> Settings:
    return {}


def everything(config: Config, wildcards: Wildcards) -> Settings:
    return config.resolved()


def reading(config: Config, wildcards: Wildcards) -> Settings:
    data = config.data.model_dump(mode="json", exclude={"external"})
    return {"data": data, "split": config.split.columns.model_dump()}


def reading_external(config: Config, wildcards: Wildcards) -> Settings:
    return {
        "path": config.data.external.get(wildcards["name"]),
        "dialect": _dialect(config),
        "split": splitting(config, wildcards),
    }


def splitting(config: Config, wildcards: Wildcards) -> Settings:
    return config.split.model_dump(mode="json")


def making_splits(config: Config, wildcards: Wildcards) -> Settings:
    return {"split": splitting(config, wildcards), "trains": config.trains}


def training(config: Config, wildcards: Wildcards) -> Settings:
    return {"model": settings_of(config.model(wildcards["model"]))}


def predicting(config: Config, wildcards: Wildcards) -> Settings:
    model = config.model(wildcards["model"])
    if isinstance(model, ImportedPredictions):
        file = model.file(
            wildcards.get("partition", "test"), wildcards["split"], wildcards.get("name")
        )
        return {"file": file, **model.model_dump(include={"id_column", "value_column"})}
    device = model.train.device if isinstance(model, Network) else "cpu"
    return {"device": device, "variants": config.candidates(wildcards["model"])}


def picking(config: Config, wildcards: Wildcards) -> Settings:
    select: Settings = {"metric": config.metric}
    if config.metric in DECIDED:
        select["threshold"] = config.select.threshold
    candidates = {name: c.values for name, c in config.grids[wildcards["model"]].items()}
    return {"select": select, "candidates": candidates, "seeds": config.seeds}


def selecting(config: Config, wildcards: Wildcards) -> Settings:
    select = config.select.model_dump(mode="json") | {"metric": config.metric}
    weighted = [name for name, m in config.all_candidates().items() if _has_class_weights(m)]
    return {"select": select, "class_weighted": weighted, **members(config, wildcards)}


def members(config: Config, wildcards: Wildcards) -> Settings:
    return {"members": {name: config.seeds_of(name) for name in config.models}}


def opening(config: Config, wildcards: Wildcards) -> Settings:
    """Return the choices as the ledger shows them, and the part that makes a look another.

    Defaults are left out of that part, so a key that a later release adds makes no new look.
    Its digest is in users' ledgers, so its keys must stay as they are.
    """
    select = config.select.model_dump(mode="json", exclude_defaults=True, exclude={"metric"})
    if config.select.weights in ("best", "greedy") or config.grids:
        select["metric"] = config.metric
    weights = select.pop("weights") if isinstance(config.select.weights, dict) else {}
    models = []  # Without their names, which decide nothing.
    for name in config.models:
        candidates = [_deciding(config.model(candidate)) for candidate in config.candidates(name)]
        models.append({"variants": sorted(candidates, key=digest), "weight": weights.get(name)})
    resolved, seeds = config.resolved(), config.seeds if config.trains else []
    return {
        "deciding": {"models": sorted(models, key=digest), "seeds": seeds, "select": select},
        "shown": {key: resolved[key] for key in ("split", "models", "seeds", "select")},
    }


def scoring(config: Config, wildcards: Wildcards) -> Settings:
    stopping = {
        name: network.train.model_dump(include={"monitor", "min_delta", "patience"})
        | {"mode": mode_of(network.train.monitor)}
        for name, network in config.networks().items()
    }
    codes = [*config.data.categorical, config.data.id, config.split.group]
    partition = wildcards.get("partition", "external")
    return {
        "partition": partition,
        "evaluate": config.evaluate.model_dump(mode="json"),
        "stopping": stopping,
        "dialect": _dialect(config),
        "codes": sorted(name for name in codes if name),
        "splits_share_rows": config.split.is_several,
        **members(config, wildcards),
    }


def _deciding(model: Model) -> Settings:
    keys = model.model_dump(exclude_defaults=True, exclude=_NO_NEW_LOOK)
    return keys | {"train": keys.get("train", {})}


def _has_class_weights(model: Model) -> bool:
    if isinstance(model, Sklearn):
        return any(model.params.get(key) for key in _CLASS_WEIGHT_KEYS)
    return isinstance(model, Network) and model.train.class_weight != "none"


def _dialect(config: Config) -> Settings:
    return config.data.model_dump(mode="json", include=set(Dialect.model_fields))

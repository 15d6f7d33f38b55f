"""The part of the config that each stage sees. A job reruns when its part changes.

Each function takes the config and a job's wildcards, and returns plain values.
"""

from collections.abc import Mapping
from typing import Any

from heldout.config.data import Dialect
from heldout.config.study import Config
from heldout.files import digest
from heldout.metric_names import mode_of

Wildcards = Mapping[str, str]
Settings = dict[str, Any]


def nothing(config: Config, wildcards: Wildcards) -> Settings:
    return {}


def everything(config: Config, wildcards: Wildcards) -> Settings:
    return config.resolved()


def reading(config: Config, wildcards: Wildcards) -> Settings:
    data = config.data.model_dump(mode="json", exclude={"external"})
    columns = config.split.model_dump(include={"group", "column"})
    return {"data": data, "split": columns | {"column_is_time": config.split.method == "time"}}


def reading_external(config: Config, wildcards: Wildcards) -> Settings:
    return {
        "path": config.data.external.get(wildcards["name"]),
        "dialect": _dialect(config),
        "split": splitting(config, wildcards),
    }


def splitting(config: Config, wildcards: Wildcards) -> Settings:
    return config.split.model_dump(mode="json")


def training(config: Config, wildcards: Wildcards) -> Settings:
    return {"model": config.model(wildcards["model"]).model_dump(mode="json")}


def predicting(config: Config, wildcards: Wildcards) -> Settings:
    return {"device": config.model(wildcards["model"]).train.device}


def selecting(config: Config, wildcards: Wildcards) -> Settings:
    select = config.select.model_dump(mode="json") | {"metric": config.metric}
    return {"select": select, **members(config, wildcards)}


def members(config: Config, wildcards: Wildcards) -> Settings:
    return {"models": list(config.models), "seeds": config.seeds}


def opening(config: Config, wildcards: Wildcards) -> Settings:
    """Return the choices as the ledger shows them, and the part that makes a look another.

    Defaults are left out of that part, so a key that a later release adds makes no new look.
    """
    select = config.select.model_dump(mode="json", exclude_defaults=True, exclude={"metric"})
    if config.select.weights in ("best", "greedy"):
        select["metric"] = config.metric
    weights = select.pop("weights") if isinstance(config.select.weights, dict) else {}
    models = []  # Without their names, which decide nothing.
    for name in config.models:
        model = config.model(name).model_dump(exclude_defaults=True, exclude={"train": {"device"}})
        models.append(model | {"train": model.get("train", {}), "weight": weights.get(name)})
    resolved = config.resolved()
    return {
        "deciding": {"models": sorted(models, key=digest), "seeds": config.seeds, "select": select},
        "shown": {key: resolved[key] for key in ("split", "models", "seeds", "select")},
    }


def scoring(config: Config, wildcards: Wildcards) -> Settings:
    stopping = {}
    for name in config.models:
        train = config.model(name).train
        rule = train.model_dump(include={"monitor", "min_delta", "patience"})
        stopping[name] = rule | {"mode": mode_of(train.monitor)}
    codes = [*config.data.categorical, config.data.id, config.split.group]
    return {
        "partition": wildcards.get("partition", "external"),
        "evaluate": config.evaluate.model_dump(mode="json"),
        "stopping": stopping,
        "dialect": _dialect(config),
        "codes": sorted(name for name in codes if name),
        "splits_share_rows": config.split.is_several,
        **members(config, wildcards),
    }


def _dialect(config: Config) -> Settings:
    return config.data.model_dump(mode="json", include=set(Dialect.model_fields))

"""The files that training reads and writes. With inner folds, they are others."""

from pathlib import Path

from heldout.config.study import Config
from heldout.learners.learner import Learner
from heldout.storage.layout import Layout, MemberFolder

_PARTITIONS = ("train", "validation")


def prepared_files(config: Config, split: object, *, with_rows: bool) -> dict[str, Path]:
    """`with_rows` adds the columns before preprocessing."""
    folder = Layout().split(split)
    if config.split.inner_folds:
        return {"rows": folder.inner_folds}
    rows = {f"{name}_rows": folder.prepared_rows(name) for name in _PARTITIONS if with_rows}
    return {name: folder.prepared(name) for name in _PARTITIONS} | rows


def outputs_of_prepare(config: Config) -> dict[str, Path]:
    models = config.trainable().values()
    with_rows = any(isinstance(model, Learner) and model.reads_rows for model in models)
    shared = {} if config.split.inner_folds else {"preprocessing": Layout().split().preprocessing}
    return shared | prepared_files(config, "{split}", with_rows=with_rows)


def stored_files(config: Config, learner: Learner, member: MemberFolder) -> dict[str, list[Path]]:
    """Return a member's files by their role, with one of most roles for each stored fit."""
    fits = member.fits(learner.stored_folds(config.split.inner_folds))
    files = {key: [fit.folder / name for fit in fits] for key, name in learner.stored.items()}
    if config.split.inner_folds:
        files["preprocessing"] = [fit.preprocessing for fit in fits]
        files["out_of_fold"] = [member.out_of_fold]
    return files


def training_rules(config: Config) -> dict[str, tuple[dict[str, list[Path]], list[str]]]:
    """Return, by the name of a rule, its outputs and the models that it trains."""
    rules: dict[str, tuple[dict[str, list[Path]], list[str]]] = {}
    for name, model in config.models.items():
        if isinstance(model, Learner):
            outputs = stored_files(config, model, Layout().split().member())
            _, models = rules.setdefault(model.rule_name or f"train_{model.kind}", (outputs, []))
            models.append(name)
    return rules

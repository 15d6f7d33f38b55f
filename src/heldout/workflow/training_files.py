"""The files that training reads and writes. With inner folds, and for a refit, they are others."""

from pathlib import Path
from typing import NamedTuple

from heldout.config.study import Config
from heldout.models.learner import Learner
from heldout.storage.layout import (
    NUMBERED_SPLIT,
    REFIT,
    SPLIT,
    Layout,
    MemberFolder,
    SplitFolder,
    SplitKey,
)

_PARTITIONS = ("train", "validation")


class Splits(NamedTuple):
    """Splits that have the same files, and so share their rules."""

    pattern: str
    example: SplitKey
    suffix: str = ""
    """It ends the names of their rules."""


def alike_splits(config: Config) -> list[Splits]:
    if config.split.inner_folds:
        return [Splits(SPLIT, 0)]
    return [Splits(NUMBERED_SPLIT, 0), *[Splits(REFIT, REFIT, "_refit")] * config.split.refit]


def prepared_files(folder: SplitFolder, *, in_folds: bool, with_rows: bool) -> dict[str, Path]:
    """`with_rows` adds the columns before preprocessing."""
    if in_folds:
        return {"rows": folder.inner_folds}
    rows = {f"{name}_rows": folder.prepared_rows(name) for name in _PARTITIONS if with_rows}
    return {name: folder.prepared(name) for name in _PARTITIONS} | rows


def outputs_of_prepare(config: Config, split: SplitKey) -> dict[str, Path]:
    models, folder = config.trainable().values(), Layout().split()
    with_rows = any(isinstance(model, Learner) and model.reads_rows for model in models)
    in_folds = config.split.trains_in_folds(split)
    shared = {} if in_folds else {"preprocessing": folder.preprocessing}
    return shared | prepared_files(folder, in_folds=in_folds, with_rows=with_rows)


def stored_files(
    config: Config, learner: Learner, split: SplitKey | None, member: MemberFolder
) -> dict[str, list[Path]]:
    """Return a member's files by their role, with one of most roles for each stored fit."""
    fits = member.fits(learner.stored_folds(config.split))
    files = {key: [fit.folder / name for fit in fits] for key, name in learner.stored.items()}
    if config.split.trains_in_folds(split):
        files["preprocessing"] = [fit.preprocessing for fit in fits]
        files["out_of_fold"] = [member.out_of_fold]
    return files


def training_rules(
    config: Config, split: SplitKey
) -> dict[str, tuple[dict[str, list[Path]], list[str]]]:
    """Return, by the name of a rule, its outputs and the models that it trains."""
    rules: dict[str, tuple[dict[str, list[Path]], list[str]]] = {}
    for name, model in config.models.items():
        if isinstance(model, Learner):
            outputs = stored_files(config, model, split, Layout().split().member())
            _, models = rules.setdefault(model.rule_name or f"train_{model.kind}", (outputs, []))
            models.append(name)
    return rules

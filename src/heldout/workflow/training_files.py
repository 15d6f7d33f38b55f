"""The files that training writes, and the rules that those call for."""

from pathlib import Path

from heldout.config.study import Config
from heldout.models.learner import Learner
from heldout.storage.layout import Layout, MemberFolder, SplitKey

Files = dict[str, list[Path]]


def stored_files(
    config: Config, learner: Learner, split: SplitKey | None, member: MemberFolder
) -> Files:
    """Return a member's files by their role, with one of most roles for each kept fit."""
    design = config.split.design(split, stops_early=learner.stops_early)
    fits = [member.fit(fit.name) for fit in design if fit.is_kept]
    return {
        **{role: [fit.folder / name for fit in fits] for role, name in learner.stored.items()},
        "preprocessing": [fit.preprocessing for fit in fits],
        "out_of_fold": [member.out_of_fold],
    }


def training_rules(config: Config) -> dict[str, tuple[Files, list[str]]]:
    """Return, by the name of a rule, its outputs and the models that it trains.

    A refit keeps the same files as any other split, so they share their rules.
    """
    rules: dict[str, tuple[Files, list[str]]] = {}
    for name, model in config.models.items():
        if isinstance(model, Learner):
            outputs = stored_files(config, model, None, Layout().split().member())
            rule = "train" if model.training else f"train_{model.kind}"  # All networks are alike.
            rules.setdefault(rule, (outputs, []))[1].append(name)
    return rules

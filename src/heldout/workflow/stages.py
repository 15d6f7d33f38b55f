"""The stages, by the name of their rule. Models of other kinds have rules of their own for `train`
and `predict`, but share those stages' logs and receipts.
"""

from collections.abc import Callable
from dataclasses import dataclass

from heldout.config.study import Config
from heldout.workflow import settings
from heldout.workflow.settings import Settings, Wildcards


@dataclass(frozen=True)
class Stage:
    script: str
    settings: Callable[[Config, Wildcards], Settings]
    job: str = ""
    """The wildcards that tell the stage's jobs apart, as the path of a log or a receipt."""


_SPLIT = "/split-{split}"
_PARTITION = _SPLIT + "/{partition}"
_MEMBER = "/{model}/seed-{seed}"
_EXTERNAL = "/{name}"

STAGES = {
    "read": Stage("read", settings.reading),
    "list_splits": Stage("list_splits", settings.nothing),
    "make_split": Stage("make_split", settings.making_splits, _SPLIT),
    "review_audits": Stage("review_audits", settings.splitting),
    "record_study": Stage("record_study", settings.everything),
    "prepare": Stage("prepare", settings.nothing, _SPLIT),
    "train": Stage("train", settings.training, _SPLIT + _MEMBER),
    "predict": Stage("predict", settings.predicting, _PARTITION + _MEMBER),
    "pick_winner": Stage("pick_winner", settings.picking, _SPLIT + "/{model}"),
    "select": Stage("choose", settings.selecting, _SPLIT),
    "ensemble": Stage("ensemble", settings.members, _PARTITION),
    "build_metrics": Stage("build_metrics", settings.scoring, _PARTITION),
    "report": Stage("report", settings.splitting, "/{partition}"),
    "open_test": Stage("open_test", settings.opening),
    "count_looks": Stage("count_looks", settings.nothing),
    "pool_folds": Stage("pool_folds", settings.splitting),
    "pool_selections": Stage("pool_selections", settings.selecting),
    "read_external": Stage("read_external", settings.reading_external, _EXTERNAL),
    "open_external": Stage("open_test", settings.opening, _EXTERNAL),
    "predict_external": Stage("predict", settings.predicting, _EXTERNAL + _SPLIT + _MEMBER),
    "count_external_looks": Stage("count_looks", settings.nothing, _EXTERNAL),
    "ensemble_external": Stage("ensemble", settings.members, _EXTERNAL),
    "build_external_metrics": Stage("build_metrics", settings.scoring, _EXTERNAL),
    "report_external": Stage("report", settings.splitting, _EXTERNAL),
}

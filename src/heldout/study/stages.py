"""The stages, by the name of their script, and the code that each of their jobs runs."""

from dataclasses import dataclass
from pathlib import Path

from heldout.config import stages
from heldout.config.models import NGRAMS
from heldout.config.stages import Explaining, PredictingCopies, Ranking
from heldout.config.study import Config
from heldout.storage.layout import JobKey, Layout
from heldout.study.sources import Sources, sources_of


@dataclass(frozen=True)
class Stage:
    job: str
    """The name of a job's log and receipt, with the wildcards that tell the jobs apart."""
    settings: type[stages.Settings] = stages.Settings


_PREDICTION = "predict/{scored}/{model}/seed-{seed}"
STAGES = {
    "read": Stage("read", stages.Reading),
    "read_external": Stage("read_external/{name}", stages.ReadingExternal),
    "record_study": Stage("record_study", stages.Recording),
    "list_splits": Stage("list_splits"),
    "make_split": Stage("make_split/{split}", stages.Splitting),
    "review_audits": Stage("review_audits"),
    "fetch_encoder": Stage("fetch_encoder/{encoder}", stages.Fetching),
    "embed": Stage("embed/{encoder}", stages.Embedding),
    "embed_external": Stage("embed_external/{encoder}/{name}", stages.Embedding),
    "prepare": Stage("prepare/{split}", stages.Preparing),
    "train": Stage("train/{split}/{model}/seed-{seed}", stages.Training),
    "write_model": Stage("write_model/{split}/{model}/seed-{seed}", stages.Training),
    "predict": Stage(_PREDICTION, stages.Predicting),
    "import_predictions": Stage(_PREDICTION, stages.Importing),
    "score_column": Stage(_PREDICTION, stages.ScoringAColumn),
    "gather_predictions": Stage("gather_predictions/{scored}"),
    "pick_winner": Stage("pick_winner/{split}/{model}", stages.Picking),
    "select": Stage("select/{split}", stages.Selecting),
    "pool_selections": Stage("pool_selections", stages.Selecting),
    "predict_folds": Stage("predict_folds/{model}/seed-{seed}", stages.PredictingFolds),
    "keep_try": Stage("keep_try", stages.Trying),
    "open_test": Stage("open_test/{set}", stages.Opening),
    "count_looks": Stage("count_looks/{set}"),
    "ensemble": Stage("ensemble/{scored}"),
    "build_metrics": Stage("build_metrics/{scored}", stages.Scoring),
    "pool_folds": Stage("pool_folds", stages.Splitting),
    "pool_metrics": Stage("pool_metrics/{set}", stages.Pooling),
    "permute_columns": Stage("permute_columns/{set}/{model}/seed-{seed}", PredictingCopies),
    "rank_columns": Stage("rank_columns/{set}", Ranking),
    "vary_columns": Stage("vary_columns/{set}/{model}/seed-{seed}", PredictingCopies),
    "explain": Stage("explain/{set}", Explaining),
    "list_coefficients": Stage("list_coefficients"),
    "list_selected": Stage("list_selected"),
    "describe_rows": Stage("describe_rows/{set}"),
    "show_examples": Stage("show_examples/{set}"),
    "report": Stage("report/{set}"),
    "report_page": Stage("report_page/{set}"),
}


def receipt_of(stage: str) -> Path:
    return Layout().receipt(STAGES[stage].job)


def log_of(stage: str) -> Path:
    return Layout().log(STAGES[stage].job)


def script_of(stage: str) -> str:
    # A script named select.py would hide Python's own module.
    others = {"select": "choose", "pool_metrics": "build_metrics", "report_page": "report"}
    others["embed_external"] = "embed"
    return f"{others.get(stage, stage)}.py"


def code_of(stage: str, job: JobKey, config: Config, scripts: Path) -> Sources:
    """Follow a stage's script, with the study's task and with the kinds of model that it uses."""
    fitted = [config.model(job.model)] if job.model and job.seed is not None else []
    described = config.models.values() if stage.startswith(("report", "record_study")) else []
    variants = config.variants([job.model]) if job.model and fitted else []
    is_used = {
        "heldout.reading.molecules": config.data.smiles,
        "imagehash": config.data.images,
        "heldout.features.ngrams": any(getattr(its, "text", None) == NGRAMS for its in variants),
        "heldout.encoders.embedding": any(its.frozen for its in variants),
    }
    return sources_of(
        scripts / script_of(stage),
        type(config.task),
        tuple(map(type, fitted)),
        tuple(map(type, described)),
        tuple(module for module, used in is_used.items() if not used),
    )

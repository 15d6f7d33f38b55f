"""study.json: what was asked for, and what the data turned out to be."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pyarrow.parquet as pq

from heldout.config.models import IMAGE_ENCODER, NGRAMS, Columns
from heldout.config.report import OUTCOME
from heldout.config.study import Config
from heldout.core.samples import load_schema
from heldout.core.task import Task, recorded_task
from heldout.errors import HeldoutError
from heldout.phrases import fold_name, some
from heldout.reading.names import ColumnFinder, chosen_columns
from heldout.storage.files import read_json, write_json
from heldout.storage.parquet import read_header
from heldout.storage.records import Provenance

log = logging.getLogger(__name__)
UNUSED_LABELS = "report.labels has"
_MAX_PERMUTED_COLUMNS = 500


@dataclass(frozen=True)
class StudyRecord:
    config: Config
    data: dict[str, str]
    """The SHA-256 of each of the data's files."""
    samples: int
    unlabelled: int
    task: Task
    columns: dict[str, str]
    """The type of each column that a model may learn from."""
    column_labels: dict[str, str]
    event_word: str | None
    scores_as_is: dict[str, bool]
    """Of each existing score whose values had to decide it: whether it is a prediction already."""

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_json(path)
        return cls(
            config=Config.model_validate(stored["config"]),
            data=stored["data"],
            samples=stored["samples"],
            unlabelled=stored["unlabelled"],
            task=recorded_task(stored),
            columns=stored["columns"],
            column_labels=stored.get("column_labels", {}),
            event_word=stored.get("event_word"),
            scores_as_is=stored.get("scores_as_is", {}),
        )


def record_study(
    path: Path,
    config: Mapping[str, Any],
    samples: Path,
    scores_as_is: Mapping[str, bool],
    provenance: Provenance,
) -> None:
    # Scoring would find a misspelled slice too, but only after all training.
    finder = ColumnFinder(names := pq.read_schema(samples).names, "the data")
    for name in config["evaluate"]["slices"]:
        finder.find(name, "evaluate.slices")
    for own in config["evaluate"]["metrics"].values():
        for name in own["columns"]:
            finder.find(name, "evaluate.metrics")
    for key in ("cluster", "site"):
        if name := config["evaluate"][key]:
            finder.find(name, f"evaluate.{key}")

    schema = load_schema(samples)
    asked = Config.model_validate(config)
    known = {OUTCOME, *map(fold_name, [*names, *schema.sources, schema.id or ""])}
    if unknown := [name for name in asked.report.labels if fold_name(name) not in known]:
        log.warning(f"{UNUSED_LABELS} {some(unknown)}, which the study has no column for.")
    screens = [model.screen or math.inf for model in asked.trainable().values()]
    widest = min(len(schema.types), max(screens, default=math.inf))
    if asked.evaluate.importance and widest > _MAX_PERMUTED_COLUMNS:
        raise HeldoutError(
            f"evaluate.importance predicts the rows again for each column, so it takes at most "
            f"{_MAX_PERMUTED_COLUMNS} columns, and the study has {len(schema.types):,}. Turn it "
            "off, list fewer in data.features, or give every model a `screen` of no more."
        )
    for name, model in config["models"].items():
        chosen_columns(Columns.model_validate(model), schema.inputs, f"models.{name}.")
    for role in ("text", "images"):
        is_read = any(model.reads(role) for model in asked.variants(asked.models))
        if getattr(schema, role) and asked.trains and not is_read:
            log.warning(
                f"No model learns from {some(getattr(schema, role))} in data.{role}. Give one a "
                f"key such as `{role}: {NGRAMS if role == 'text' else IMAGE_ENCODER}`."
            )
    content = {
        "config": config,
        "data": read_header(samples)["provenance"]["inputs"],
        "samples": pq.read_metadata(samples).num_rows,
        "unlabelled": schema.unlabelled,
        **schema.task.header(),
        "columns": schema.types,
        "column_labels": schema.column_labels,
        "event_word": schema.event_word,
        "scores_as_is": scores_as_is,
        "forms": {
            name: its.model_dump(exclude_defaults=True) for name, its in schema.forms.items()
        },
        "provenance": provenance,
    }
    write_json(path, content)

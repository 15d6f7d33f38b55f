"""The prediction files of a study's members, aligned and sorted into their models."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from heldout.core.predictions import (
    Predictions,
    average,
    load_predictions,
    require_task,
    save_predictions,
)
from heldout.core.samples import Samples
from heldout.storage.layout import JobKey, SplitKey
from heldout.storage.parquet import read_header
from heldout.storage.records import Provenance


@dataclass(frozen=True)
class Member:
    split: SplitKey
    model: str
    seed: int
    predictions: Predictions


def save_member(
    path: Path, samples: Samples, job: JobKey, predictions: Predictions, provenance: Provenance
) -> None:
    names = job.model_dump(include={"split", "model", "seed"})
    save_predictions(path, samples.ids, predictions, {"member": names, "provenance": provenance})


def load_aligned(path: Path, samples: Samples) -> Predictions:
    table = load_predictions(path)
    require_task(table, samples.schema.task, "the study")
    return table.in_order_of(samples.ids, "its partition")


def load_members(paths: Iterable[Path], samples: Samples) -> list[Member]:
    members = []
    for path in paths:
        predictions = load_aligned(path, samples)
        members.append(Member(**read_header(path)["member"], predictions=predictions))
    return sorted(members, key=lambda member: (member.split, member.model, member.seed))


def by_model(members: Iterable[Member]) -> dict[str, dict[str, Predictions]]:
    """Return each model's predictions by seed, averaged over splits if there are several."""
    found: dict[str, dict[str, list[Predictions]]] = {}
    for member in members:
        seeds = found.setdefault(member.model, {})
        seeds.setdefault(f"seed-{member.seed}", []).append(member.predictions)
    return {
        model: {seed: average(splits) for seed, splits in seeds.items()}
        for model, seeds in found.items()
    }


def model_ensembles(members: Iterable[Member]) -> dict[str, Predictions]:
    return {model: average(list(seeds.values())) for model, seeds in by_model(members).items()}

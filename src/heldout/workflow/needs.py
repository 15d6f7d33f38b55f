"""What a job asks a cluster for. None of it decides a result, so a change reruns nothing."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from heldout.config.models import NGRAMS
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.models.learner import Learner
from heldout.storage.layout import REFIT, JobKey, Layout

# How much larger a table is in memory, at its peak, than in its file.
_GROWTH = {".pt": 4, ".csv": 6, ".tsv": 6, ".txt": 6}
_GROWTH_IF_PACKED = 25
_GROWTH_AS_NGRAMS = 200
_MB_PER_THREAD = 500
_MAX_THREADS = 4
_ALL_SPLITS_FACTOR = 6
_SMALL_MB = 12


def needs_of(
    stage: str, job: JobKey, inputs: Iterable[str], attempt: int, config: Config
) -> dict[str, int | str]:
    """Return threads, memory, minutes and GPUs. Each retry doubles the memory and the minutes."""
    files = [path for path in map(Path, inputs) if path.is_file()]
    mb = sum(map(_in_memory, files))
    needs: dict[str, int | str] = {
        "threads": 1,
        "mem_mb": 1000 + int(mb),
        "runtime": 10 + int(mb / 100),
    }
    if stage.startswith("read") and config.data.smiles:
        needs |= {"mem_mb": 2000 + int(40 * mb), "runtime": 30 + int(2 * mb)}
    if stage.startswith("read") and config.data.images:  # Their number is not known yet.
        needs |= {"mem_mb": 4000 + int(mb), "runtime": 120}
    if stage.startswith("embed"):  # What it has finished is kept, so a retry goes on from there.
        needs |= {"threads": _MAX_THREADS, "mem_mb": 4000 + int(4 * mb), "runtime": 120}
        needs["gpu"] = int(config.train.device == "cuda")
    if stage in ("build_metrics", "pool_metrics", "rank_columns"):
        needs["runtime"] = 15 + int(mb * config.evaluate.bootstrap / 20_000)
    if job.model and isinstance(model := config.model(job.model), Learner):
        fits = len(config.design(job.model, job.split)) if stage == "train" else 0
        is_twice = model.stops_early and not config.split.holds_out_validation(job.split)
        needs |= _of_a_member(model, files, mb, fits * (2 if is_twice else 1))
        if stage in ("predict_folds", "permute_columns", "vary_columns"):  # They do all splits.
            needs["runtime"] = min(_ALL_SPLITS_FACTOR * int(needs["runtime"]), 24 * 60)
        needs |= model.resources.given()
    for key in ("mem_mb", "runtime"):
        needs[key] = int(needs[key]) * 2 ** (attempt - 1)
    return needs


def is_small(job: JobKey, config: Config, root: Path) -> bool:
    """Say whether a job takes seconds. Its inputs may not exist yet, so this goes by the data."""
    tables = [root / name for name in (*config.data.files, *config.data.external.values())]
    if not all(map(Path.is_file, tables)) or sum(map(_in_memory, tables)) > _SMALL_MB:
        return False
    # It waits for the test set to open, which waits for the jobs that it would be grouped with.
    if job.split == REFIT and not config.split.refits_before_final:
        return False
    return not any(
        model.files
        or model.encoders
        or model.conda
        or model.resources.given()
        or model.device == "cuda"
        for model in config.variants([job.model] if job.model else [])
        if isinstance(model, Learner)
    )


def _in_memory(file: Path) -> float:
    return file.stat().st_size / 1e6 * _GROWTH.get(file.suffix.lower(), _GROWTH_IF_PACKED)


def _of_a_member(model: Learner, files: list[Path], mb: float, fits: int) -> dict[str, int]:
    rows = [path for path in files if path.name == Layout().split().training_rows.name]
    packed_mb, unpacked_mb, text_mb = (
        _sizes(rows[0], rows[0].stat().st_mtime) if rows else (0, 0, 0)
    )
    held_mb = mb + unpacked_mb
    if packed_mb and model.training and model.uses_preprocessing:
        mb = held_mb = packed_mb  # A network keeps its rows packed, but works on them unpacked.
    if fits and model.text == NGRAMS:
        held_mb += _GROWTH_AS_NGRAMS * text_mb
    mb, cost = max(mb, unpacked_mb), model.cost
    passes = fits * (model.training.max_epochs if model.training else 1)
    minutes = cost.minutes + mb / 100 + passes * mb / cost.mb_per_minute
    device = model.training.device if model.training else "auto"
    return {
        "threads": min(cost.threads + int(mb / _MB_PER_THREAD), _MAX_THREADS) if fits else 1,
        "mem_mb": cost.mem_mb + int(held_mb),
        # A day is a common limit, and a network that needs more resumes in its retry.
        "runtime": min(int(minutes), 24 * 60),
        "gpu": int(
            device == "cuda" or (device == "auto" and model.resources.gpu_model is not None)
        ),
    }


@cache
def _sizes(rows: Path, date: float) -> tuple[float, float, float]:
    """Return the MB of training rows when packed, and as an estimator holds them: float64, twice.

    Both are 0 if each fit makes its own preprocessing, since no one knows its width yet. The third
    number is the MB of the largest column of text, since n-grams are fitted a column at a time.
    """
    import pyarrow as pa  # A run with nothing to train never pays for it.

    from heldout.storage.parquet import header_of, open_table

    try:
        with open_table(rows) as file:
            header, shape = header_of(file.schema_arrow, rows), file.metadata
            inputs, texts = header["inputs"], dict.fromkeys(header["schema"]["text"], 0.0)
    except (pa.ArrowInvalid, KeyError, HeldoutError):
        return 0, 0, 0  # A damaged file is made again before the job starts.
    for group in map(shape.row_group, range(shape.num_row_groups if texts else 0)):
        for part in map(group.column, range(group.num_columns)):
            if part.path_in_schema in texts:
                texts[part.path_in_schema] += part.total_uncompressed_size / 1e6
    millions, inputs = shape.num_rows / 1e6, inputs or 0
    packed_mb, unpacked_mb = millions * min(shape.num_columns, inputs) * 12, millions * inputs * 16
    return packed_mb, unpacked_mb, max(texts.values(), default=0)

"""What a job asks a cluster for. None of it decides a result, so a change reruns nothing."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from heldout.config.split import Split
from heldout.config.study import Config
from heldout.errors import HeldoutError
from heldout.models.learner import Learner
from heldout.storage.layout import JobKey

# How much larger a table is in memory, at its peak, than in its file.
_GROWTH = {".arrow": 3, ".pt": 4, ".csv": 6, ".tsv": 6, ".txt": 6}
_GROWTH_IF_PACKED = 25
_MB_PER_THREAD = 500
_MAX_THREADS = 4
_COPYING_FACTOR = 6


def needs_of(
    stage: str, job: JobKey, inputs: Iterable[str], attempt: int, config: Config
) -> dict[str, int | str]:
    """Return threads, memory, minutes and GPUs. Each retry doubles the memory and the minutes."""
    files = [path for path in map(Path, inputs) if path.is_file()]
    mb = sum(
        p.stat().st_size / 1e6 * _GROWTH.get(p.suffix.lower(), _GROWTH_IF_PACKED) for p in files
    )
    needs: dict[str, int | str] = {
        "threads": 1,
        "mem_mb": 1000 + int(mb),
        "runtime": 10 + int(mb / 100),
    }
    if stage.startswith("read") and config.data.smiles:
        needs |= {"mem_mb": 2000 + int(40 * mb), "runtime": 30 + int(2 * mb)}
    if stage in ("build_metrics", "pool_metrics", "rank_columns"):
        needs["runtime"] = 15 + int(mb * config.evaluate.bootstrap / 20_000)
    if job.model and isinstance(model := config.model(job.model), Learner):
        unpacked_mb = sum(_unpacked_mb(p, p.stat().st_mtime) for p in files if p.suffix == ".arrow")
        fits = _fits(model, config.split, job) if stage == "train" else 0
        needs |= _of_a_member(model, mb, unpacked_mb, fits)
        if stage in ("permute_columns", "vary_columns"):  # They predict many copies, in all splits.
            needs["runtime"] = min(_COPYING_FACTOR * int(needs["runtime"]), 24 * 60)
        needs |= model.resources.given()
    for key in ("mem_mb", "runtime"):
        needs[key] = int(needs[key]) * 2 ** (attempt - 1)
    return needs


def _fits(model: Learner, split: Split, job: JobKey) -> int:
    if not split.trains_in_folds(job.split):
        return 1
    return ((split.inner_folds or 1) + 1) * (2 if model.needs_validation else 1)


def _of_a_member(model: Learner, mb: float, unpacked_mb: float, fits: int) -> dict[str, int]:
    """Networks keep the prepared rows packed, but work on them unpacked."""
    held_mb, mb = mb + unpacked_mb * model.holds_rows_unpacked, max(mb, unpacked_mb)
    minutes = model.base_minutes + mb / 100 + fits * model.training_minutes(mb)
    device = model.training.device if model.training else "auto"
    return {
        "threads": min(1 + int(mb / _MB_PER_THREAD), _MAX_THREADS) if fits else 1,
        "mem_mb": model.base_mem_mb + int(held_mb),
        # A day is a common limit, and a network that needs more resumes in its retry.
        "runtime": min(int(minutes), 24 * 60),
        "gpu": int(
            device == "cuda" or (device == "auto" and model.resources.gpu_model is not None)
        ),
    }


@cache
def _unpacked_mb(prepared: Path, date: float) -> float:
    """Return the size of prepared rows as an estimator holds them: as float64, twice."""
    import pyarrow as pa  # A run with nothing to train never pays for it.

    from heldout.storage.parquet import header_of

    try:
        with pa.OSFile(str(prepared)) as file:
            header = header_of(pa.ipc.open_file(file).schema, prepared)
        return float(header["rows"] * len(header["spec"]["columns"]) * 16 / 1e6)
    except (pa.ArrowInvalid, KeyError, HeldoutError):
        return 0.0  # A damaged file is made again before the job starts.

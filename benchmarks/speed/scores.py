"""Binary metrics, and their bootstrap."""

import numpy as np
import torch
from scipy import stats
from torchmetrics import MetricCollection, classification

from benchmarks.speed.plain_metrics import all_metrics
from benchmarks.speed.timing import Bench, require_agreement
from heldout.core.arrays import Floats
from heldout.metrics import binary_metrics, bootstrap_intervals


def metrics(bench: Bench) -> None:
    labels, scores = _scored(bench.size(2_000_000, 2_000))
    torch.set_num_threads(1)
    # A collection shares the counts between its metrics, which is TorchMetrics at its best.
    unchecked = {"validate_args": False}
    collection = MetricCollection(
        {
            "roc_auc": classification.BinaryAUROC(**unchecked),
            "average_precision": classification.BinaryAveragePrecision(**unchecked),
            "ece": classification.BinaryCalibrationError(**unchecked),
            "accuracy": classification.BinaryAccuracy(**unchecked),
            "precision": classification.BinaryPrecision(**unchecked),
            "recall": classification.BinaryRecall(**unchecked),
            "specificity": classification.BinarySpecificity(**unchecked),
            "npv": classification.BinaryNegativePredictiveValue(**unchecked),
            "f1": classification.BinaryF1Score(**unchecked),
            "mcc": classification.BinaryMatthewsCorrCoef(**unchecked),
        }
    )

    def with_torchmetrics() -> dict[str, float]:
        collection.reset()
        collection.update(torch.from_numpy(scores), torch.from_numpy(labels))
        return {name: float(value) for name, value in collection.compute().items()}

    rivals = {
        "heldout": lambda: binary_metrics(labels, scores),
        "scikit-learn": lambda: all_metrics(labels, scores),
        "TorchMetrics": with_torchmetrics,
    }
    answers = bench.race(f"All binary metrics of {len(labels):,} rows", rivals, rounds=5)
    require_agreement(answers["heldout"], answers["scikit-learn"], 1e-9, "scikit-learn")
    require_agreement(answers["heldout"], answers["TorchMetrics"], 1e-5, "TorchMetrics")


def bootstrap(bench: Bench) -> None:
    labels, scores = _scored(bench.size(20_000, 500))
    size, resamples = len(labels), bench.size(2_000, 200)

    def with_a_loop() -> dict[str, Floats]:
        # The draws are heldout's, but it has other intervals, which percentiles only approach.
        order, random = np.lexsort([labels, scores]), np.random.default_rng(0)
        draws = (order[random.integers(size, size=size)] for _ in range(resamples))
        values = [all_metrics(labels[rows], scores[rows]) for rows in draws]
        tail = stats.norm.cdf(np.sqrt(size / (size - 1)) * stats.t.ppf(0.025, size - 1))
        return {n: np.quantile([value[n] for value in values], [tail, 1 - tail]) for n in values[0]}

    rivals = {
        "heldout": lambda: bootstrap_intervals(labels, scores, resamples=resamples),
        "scikit-learn loop": with_a_loop,
    }
    title = f"{resamples:,} resamples of {size:,} rows"
    answers = bench.race(title, rivals, rounds=3, warm=False)
    require_agreement(
        answers["heldout"], answers["scikit-learn loop"], bench.size(2e-3, 0.03), "scikit-learn"
    )


def _scored(rows: int) -> tuple[np.ndarray, Floats]:
    random = np.random.default_rng(0)
    risk = 1 / (1 + np.exp(1 - 1.5 * random.normal(size=rows)))
    return (random.random(rows) < risk).astype(np.int64), risk

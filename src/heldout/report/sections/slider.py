"""What the threshold slider shows at each of its positions."""

from typing import Any

import numpy as np

from heldout.metrics.classification import decision_metrics
from heldout.phrases import only_if
from heldout.report.evidence import Evidence
from heldout.report.sweep import Sweep
from heldout.report.wording import estimate, threshold_text

RATES = ("recall", "specificity", "precision", "npv", "f1", "accuracy")


def views(evidence: Evidence) -> list[dict[str, Any]]:
    """Return a view for each split and target. On test rows a slider would be tuning: none."""
    return [_view(sweep, evidence) for sweep in evidence.sweeps] if evidence.is_validation else []


def _view(sweep: Sweep, evidence: Evidence) -> dict[str, Any]:
    score, task = evidence.by_split[sweep.split].ensemble, evidence.task
    names = only_if(evidence.overall.splits > 1, [evidence.split_names[sweep.split]])
    if sweep.target is not None:
        score, task = (score.targets or {})[sweep.target], task.targets[sweep.target]
        names.append(sweep.target)
    column = sweep.target or evidence.outcome_column
    rates = decision_metrics(**sweep.weights)
    return {
        "name": ", ".join(names),
        "is_weighted": bool(evidence.overall.effective_samples),
        "frozen": sweep.frozen,
        "thresholds": sweep.thresholds.tolist(),
        "fixed": {
            "negative": evidence.level(column, task.classes[0]),
            "positive": evidence.level(column, task.classes[1]),
            "roc_auc": estimate(score, "roc_auc").text,
        },
        "moving": {
            "threshold": [threshold_text(value) for value in sweep.thresholds],
            **{cell: [f"{n:,}" for n in counts] for cell, counts in sweep.counts.items()},
            # As in metrics.json, a zero denominator gives 0.
            **{name: [f"{rate:.3f}" for rate in np.nan_to_num(rates[name])] for name in RATES},
        },
    }

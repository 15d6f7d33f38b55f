"""heldout's binary metrics as a user of scikit-learn would get them. It has no ECE."""

import numpy as np
from sklearn import metrics


def all_metrics(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    decided = (scores >= 0.5).astype(labels.dtype)
    return {
        "roc_auc": metrics.roc_auc_score(labels, scores),
        "average_precision": metrics.average_precision_score(labels, scores),
        "log_loss": metrics.log_loss(labels, scores),
        "brier_score": metrics.brier_score_loss(labels, scores),
        "accuracy": metrics.accuracy_score(labels, decided),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, decided),
        "precision": metrics.precision_score(labels, decided),
        "recall": metrics.recall_score(labels, decided),
        "specificity": metrics.recall_score(labels, decided, pos_label=0),
        "npv": metrics.precision_score(labels, decided, pos_label=0),
        "f1": metrics.f1_score(labels, decided),
        "mcc": metrics.matthews_corrcoef(labels, decided),
    }

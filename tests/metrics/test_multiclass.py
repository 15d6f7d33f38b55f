import numpy as np
import pytest
from sklearn import metrics

from heldout.core.task import task_for
from tests.support.predictions import MULTICLASS, from_logits, predicted, score, tied


def deciding(classes):
    return predicted(0.1 + 0.7 * np.eye(3)[classes], MULTICLASS)


def test_each_class_is_scored_against_the_rest():
    labels, predictions = tied("multiclass", 0)
    found, decided = score(labels, predictions), predictions.values.argmax(axis=1)
    assert found.confusion["matrix"] == metrics.confusion_matrix(labels, decided).tolist()
    for at, name in enumerate(MULTICLASS.classes):
        truth, said, p = labels == at, decided == at, predictions.values[:, at]
        assert found.classes[name].metrics == pytest.approx(
            {
                "precision": metrics.precision_score(truth, said),
                "recall": metrics.recall_score(truth, said),
                "f1": metrics.f1_score(truth, said),
                "roc_auc": metrics.roc_auc_score(truth, p),
                "average_precision": metrics.average_precision_score(truth, p),
            },
            abs=1e-9,
        )
        tn, fp, fn, tp = metrics.confusion_matrix(truth, said).ravel()
        assert found.classes[name].confusion == {"tn": tn, "fp": fp, "fn": fn, "tp": tp}


def test_an_absent_class_does_not_drag_the_macro_mean():
    found = score([0, 0, 1, 1], deciding([0, 0, 1, 1]))
    assert (found.metrics["f1"], found.classes_averaged["f1"]) == (1, 2)
    assert (found.metrics["roc_auc"], found.classes_averaged["roc_auc"]) == (1, 2)
    assert found.classes["c"].metrics["roc_auc"] is None
    assert found.confusion["matrix"] == [[2, 0, 0], [0, 2, 0], [0, 0, 0]]


def test_a_class_that_is_never_predicted_counts_in_the_macro_mean():
    found = score([0, 0, 1, 2], deciding([0, 0, 1, 0]))
    assert found.metrics["f1"] == pytest.approx(0.6)
    assert found.classes_averaged["f1"] == 3
    assert "reported as 0" in found.classes["c"].undefined["precision"]


def test_columns_follow_the_declared_classes_and_not_their_sorted_order():
    task = task_for("multiclass", classes=("low", "high"))
    found = score([0, 1], predicted([[0.9, 0.1], [0.2, 0.8]], task))
    assert found.metrics["log_loss"] == pytest.approx(0.1643, abs=1e-4)


def test_saturated_probabilities_make_no_false_ties():
    logits = [[40, 0, 0], [41, 0, 0], [42, 0, 0], [43, 0, 0]]
    found = score([1, 2, 0, 0], from_logits(logits, MULTICLASS))
    assert found.classes["a"].metrics["roc_auc"] == 1


def test_one_class_in_the_labels_has_no_macro_auc():
    found = score([0, 0], deciding([0, 1]))
    assert found.metrics["roc_auc"] is None
    assert "one class" in found.undefined["roc_auc"]

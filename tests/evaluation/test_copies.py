from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from heldout.config.split import Split
from heldout.evaluation.copies import copied_rows
from heldout.evaluation.scoring import build_metrics
from heldout.report.sections.answer import answer
from heldout.report.sections.comparisons import comparison_verdict
from heldout.report.sections.methods import paragraphs
from heldout.serving.card import _scores
from heldout.splits.methods import make_split
from tests.support.predictions import labelled, noisy, predicted, side_by_side
from tests.support.reports import made_up, written
from tests.support.samples import plain, samples_of

LABELS = np.arange(120) % 2.0
MODEL = noisy(LABELS, 1, seed=0)


def copied(folder, split, copies, partition, **columns):
    columns = plain(**columns)
    for copy, source in copies.items():
        columns["x"][copy] = columns["x"][source]
    samples = samples_of(columns, split)
    samples.save(path := folder / "samples.parquet", {})
    assignments = [make_split(samples, split, number) for number in range(split.count)]
    return np.flatnonzero(copied_rows(path, assignments, partition)).tolist()


@pytest.mark.parametrize(("partition", "rows"), [("validation", [120]), ("test", [160, 161])])
def test_a_row_is_copied_if_its_copy_made_the_model(tmp_path, partition, rows):
    parts = ["train"] * 120 + ["val"] * 40 + ["test"] * 39 + ["unused"]
    copies = {1: 2, 120: 0, 122: 123, 160: 5, 161: 130, 162: 163, 164: 199}
    assert copied(tmp_path, Split(method="column", column="p"), copies, partition, p=parts) == rows


@pytest.mark.parametrize(
    ("keys", "partition", "rows"),
    [({"inner_folds": 2}, "validation", [100, 160]), ({"folds": 3}, "test", [100, 160])],
)
def test_in_time_only_the_later_copy_counts(tmp_path, keys, partition, rows):
    split = Split(method="time", column="day", **keys)
    copies = {100: 0, 160: 110, 112: 111}
    assert copied(tmp_path, split, copies, partition, day=np.arange(200)) == rows


def metrics_without(rows):
    return build_metrics(replace(labelled(LABELS, {"net": [MODEL]}), copied=rows), 50)


def test_the_score_without_copies_is_that_of_the_other_rows(tmp_path):
    metrics = metrics_without(np.arange(120) < 30)
    rest, expected = metrics.without_copies, roc_auc_score(LABELS[30:], MODEL.values[30:])
    assert (rest.samples, rest.metrics) == (90, {"roc_auc": pytest.approx(expected)})
    assert rest.intervals["roc_auc"][0] < expected < rest.intervals["roc_auc"][1]

    evidence = made_up(tmp_path)
    overall = evidence.overall.model_copy(update={"without_copies": rest})
    sentence = answer(evidence := replace(evidence, overall=overall))[1]
    assert sentence.startswith("Without the 30 rows that have a copy")
    assert f"the ROC AUC is {expected:.3f} (95% interval" in sentence
    assert sentence in written(evidence, tmp_path).read_text()


def test_there_is_no_such_score_if_no_row_or_every_row_is_a_copy():
    assert metrics_without(np.zeros(120, bool)).without_copies is None
    assert metrics_without(np.ones(120, bool)).without_copies.metrics == {"roc_auc": None}


def leaking(strength, splits=1, **keys):
    """Predict the first 70 rows perfectly, as copies are, and the others with that strength."""
    is_copy, noise = np.arange(120) < 70, np.random.default_rng(0).normal(size=120)
    values = expit((2 * LABELS - 1) * np.where(is_copy, 9, strength) + noise)
    members = {"net": [predicted(values)], "old": [MODEL]}
    rows = labelled(LABELS, members, ensemble=predicted(values), **keys)
    rows = side_by_side([rows] * splits, "periods") if splits > 1 else rows
    return build_metrics(replace(rows, copied=np.tile(is_copy, splits)), 200), values[70:]


@pytest.mark.parametrize("splits", [1, 3])
@pytest.mark.parametrize(("strength", "said"), [(0, "Not clearly."), (2, "Yes.")])
def test_beating_a_guess_does_not_rest_on_copies(tmp_path, strength, said, splits):
    metrics, values = leaking(strength, splits)
    (found,), expected = metrics.comparisons_without_copies, roc_auc_score(LABELS[70:], values)
    assert found.difference == pytest.approx(expected - 0.5)

    evidence = replace(made_up(tmp_path), overall=metrics)
    verdict = comparison_verdict(evidence)
    assert verdict.answer == said
    assert f"have a copy, it scores {expected:.3f} against 0.500" in verdict.reason
    assert any(answer(evidence)[1] in part.text for part in paragraphs(evidence))
    blind = metrics.model_copy(update={"without_copies": None})
    assert comparison_verdict(replace(evidence, overall=blind)).answer == "Yes."


def test_the_reference_is_compared_on_the_same_rows():
    metrics, values = leaking(0, reference="old")
    own, other = (roc_auc_score(LABELS[70:], its) for its in (values, MODEL.values[70:]))
    found = {its.b: its.difference for its in metrics.comparisons_without_copies}
    assert found["models.old"] == pytest.approx(own - other)


def test_the_model_card_warns_of_copies_and_scores_without_them():
    metrics, values = leaking(0)
    card = " ".join(_scores("test", metrics, None, None))
    assert "lie on both sides of the split" in card
    assert f"the ROC AUC is {roc_auc_score(LABELS[70:], values):.3f} (95% interval" in card

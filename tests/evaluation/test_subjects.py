"""Scores by subject, against scikit-learn on a groupby mean."""

from dataclasses import replace

import docx
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from heldout.core.outcome import Outcome
from heldout.core.predictions import Predictions
from heldout.core.task import task_for
from heldout.evaluation.dependence import Dependence
from heldout.evaluation.results import Metrics, Subjects
from heldout.evaluation.scoring import build_metrics
from heldout.evaluation.subjects import score_subjects
from heldout.report.sections.subjects import by_subject, subjects_sentence
from heldout.splits.units import codes_of
from tests.support.across import Splits, varied
from tests.support.predictions import from_logits, labelled, predicted
from tests.support.reports import made_up, written


def as_set(splits, outcome, ensembles, rows):
    one = labelled(outcome.values[rows[0]], {"m": [ensembles[0]]}, baseline=ensembles[0])
    given = zip(rows, ensembles, splits.thresholds, strict=True)
    return replace(
        one,
        ids=labelled(np.zeros(len(outcome)), {"m": [predicted(np.zeros(len(outcome)))]}).ids,
        outcome=outcome,
        splits=[
            replace(one.splits[0], rows=own, ensemble=its, baseline=its, threshold=at)
            for own, its, at in given
        ],
        variation=splits.design.kind,
        folds=len(splits.design.rounds[0]),
        scored_to_fitted=splits.design.scored_to_fitted,
    )


def photographed(splits):
    """Take the samples of `splits` for subjects, and give each one to four rows, in any order."""
    sizes = splits.random.integers(1, 5, len(splits.labels))
    subjects = splits.random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows = [np.flatnonzero(np.isin(subjects, its)) for its in splits.design.rows]
    by_row = replace(
        splits, labels=splits.labels[subjects], design=replace(splits.design, rows=rows)
    )
    found = as_set(splits, Outcome(by_row.labels), by_row.model(noise=2), rows)
    units = Dependence("group", splits.bootstrap.units[subjects])
    return replace(found, subjects=subjects, dependence=units)


def means(found):
    for split in found.splits:
        yield pd.DataFrame(split.ensemble.values).groupby(found.subjects[split.rows]).mean()


REFERENCES = {
    "binary": {
        "roc_auc": lambda y, p, at: sk.roc_auc_score(y, p),
        "brier_score": lambda y, p, at: sk.brier_score_loss(y, p),
        "recall": lambda y, p, at: sk.recall_score(y, p >= at),
    },
    "multiclass": {
        "log_loss": lambda y, p, at: sk.log_loss(y, p),
        "accuracy": lambda y, p, at: sk.accuracy_score(y, p.argmax(axis=1)),
    },
    "regression": {"rmse": lambda y, p, at: sk.root_mean_squared_error(y, p)},
}


@pytest.mark.parametrize(("folds", "repeats"), [(1, 1), (3, 2)])
@pytest.mark.parametrize("kind", REFERENCES)
def test_the_scores_are_scikit_learns_of_each_subjects_mean(kind, folds, repeats):
    splits = Splits.of(kind, folds=folds, repeats=repeats)
    found = photographed(splits)
    subjects = score_subjects(found, 50)
    assert (subjects.samples, subjects.mixed) == (len(splits.labels), 0)
    for name, reference in REFERENCES[kind].items():
        given = zip(means(found), splits.thresholds, strict=True)
        each = [reference(splits.labels[its.index], its.to_numpy(), at) for its, at in given]
        assert subjects.ensemble.metrics[name] == pytest.approx(np.mean(each), abs=1e-9)
        low, high = subjects.ensemble.intervals[name]
        assert low <= np.mean(each) <= high


@pytest.mark.parametrize("seed", [0, 3, 5, 10, 12])
def test_they_and_their_intervals_are_those_of_a_table_with_a_row_per_subject(seed):
    splits = varied(seed)
    found = photographed(splits)
    ensembles = [predicted(its.to_numpy(), splits.task) for its in means(found)]
    table = as_set(splits, Outcome(splits.labels), ensembles, splits.design.rows)
    table = replace(
        table,
        dependence=Dependence("group", codes_of(splits.bootstrap.units)),
        splits=[replace(its, members={"m": {"seed-0": its.ensemble}}) for its in table.splits],
    )
    expected, own = build_metrics(table, 20).ensemble, score_subjects(found, 20).ensemble
    assert own.metrics == pytest.approx(expected.metrics)
    assert own.intervals.keys() == expected.intervals.keys()
    for name, interval in expected.intervals.items():
        assert own.intervals[name] == pytest.approx(interval, abs=1e-6)


def of(labels, predictions, subjects, **changes):
    return labelled(labels, {"m": [predictions]}, subjects=np.array(subjects), **changes)


def test_subjects_whose_probabilities_round_to_one_are_still_ranked():
    found = of([0, 0, 1, 1, 1], from_logits([40, 41, 50, 51, 60]), [0, 0, 1, 1, 2])
    assert score_subjects(found, 0).ensemble.metrics["roc_auc"] == 1


def test_a_mean_does_not_round_to_below_the_threshold():
    found = of([1, 1, 1, 0], predicted([0.7, 0.7, 0.7, 0.1]), [0, 0, 0, 1], threshold=0.7)
    assert score_subjects(found, 0).ensemble.confusion == {"tn": 1, "fp": 0, "fn": 0, "tp": 1}


def test_a_subject_with_two_outcomes_leaves_no_score():
    found = of([0, 1, 1, 1], predicted([0.1, 0.2, 0.3, 0.4]), [0, 0, 1, 1])
    assert score_subjects(found, 20) == Subjects(samples=2, mixed=1)
    assert score_subjects(replace(found, subjects=np.arange(4)), 20) is None


def test_a_label_that_only_some_of_a_subjects_rows_have_is_the_subjects():
    task = task_for("regression", targets=dict.fromkeys("xy", task_for("regression")))
    labels = [[np.nan, 1], [2, 1], [4, np.nan], [4, np.nan]]
    found = of(labels, predicted([[1, 0], [2, 1], [5, 9], [7, 9]], task), [0, 0, 1, 1])
    targets = score_subjects(found, 0).ensemble.targets
    assert [its.metrics["mae"] for its in targets.values()] == [(0.5 + 2) / 2, 0.5]


def test_survival_ranks_subjects_by_mean_risk_and_an_event_is_part_of_the_outcome():
    task, risks = task_for("survival", horizon=2.5), np.array([[0.9], [0.5], [0.6], [0.2], [0.4]])
    predictions = Predictions(task, risks, 100 * risks)  # Another tool's scores have any scale.
    found = of([1, 1, 2, 3, 3], predictions, [0, 0, 1, 2, 2], baseline=predictions)
    same, mixed = (
        score_subjects(replace(found, outcome=Outcome(found.outcome.values, events)), 0)
        for events in ([1, 1, 1, 0, 0], [1, 1, 1, 0, 1])
    )
    assert (same.ensemble.metrics["harrell_c"], mixed.mixed) == (1, 1)


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    found = made_up(
        tmp_path_factory.mktemp("report"),
        data={"path": "table.csv", "target": "y", "task": "binary", "images": ["scan"]},
        split={"group": "patient"},
        models={"line": {"kind": "glm"}},
    )
    return having(found, subjects=score_subjects(photographed(Splits.of(folds=1, repeats=1)), 20))


def having(evidence, **changes):
    return replace(evidence, overall=evidence.overall.model_copy(update=changes))


def test_the_table_has_both_scores_and_says_that_tries_are_not_corrected_for(evidence):
    table, scores = by_subject(evidence), (evidence.ensemble, evidence.overall.subjects.ensemble)
    assert table.header[1:] == ["Rows (120)", "Subjects (30)"]
    assert [its.text for its in table.rows[0].cells[1:]] == [
        f"{its.metrics['roc_auc']:.3f}" for its in scores
    ]
    assert "threshold was set for single rows" in table.note
    assert "30 subjects (values of “patient”)" in subjects_sentence(evidence)
    corrected = having(evidence, ensemble_uncorrected=evidence.ensemble)
    for text in (lambda its: by_subject(its).note, subjects_sentence):
        assert "not corrected" in text(corrected)
        assert "not corrected" not in text(evidence)


def test_one_sentence_says_why_there_is_no_table(evidence):
    mixed = having(evidence, subjects=Subjects(samples=30, mixed=2))
    assert "differs between the rows of 2 of the 30 values of “patient”" in by_subject(mixed)
    assert not subjects_sentence(mixed)


def test_the_field_is_stored_and_may_be_absent(evidence, tmp_path):
    evidence.overall.save(tmp_path / "metrics.json", {})
    assert Metrics.load(tmp_path / "metrics.json").subjects == evidence.overall.subjects
    assert Metrics(**evidence.overall.model_dump(exclude={"subjects"})).subjects is None


@pytest.mark.slow
def test_the_page_and_the_word_file_have_the_table(evidence, tmp_path):
    assert "Subjects (30)" in written(evidence, tmp_path).read_text()
    tables = docx.Document(tmp_path / "report.docx").tables
    assert "Subjects (30)" in [its.rows[0].cells[-1].text for its in tables]

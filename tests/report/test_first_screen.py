"""The questions that a reader comes with: leaks, the sample's size, subgroups, another cohort."""

from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from heldout.config.split import Split
from heldout.evaluation.results import Subgroup
from heldout.report.figures.flow import steps
from heldout.report.sections.checks import leak_checks, leak_verdict
from heldout.report.sections.external import external_verdict
from heldout.report.sections.sample_size import size_verdict
from heldout.report.sections.subgroups import subgroups, weak_subgroups
from heldout.report.wording import Estimate, gap
from tests.support.reports import made_up
from tests.support.samples import audit_of, plain


def results_of(evidence):
    rows = leak_checks(evidence).rows
    return {getattr(row.cells[0], "text", row.cells[0]): tuple(row.cells[1:]) for row in rows}


def test_a_clean_split_lists_its_checks_with_their_counts(tmp_path):
    columns = plain(who=[f"p{row // 4}" for row in range(200)])
    evidence = made_up(tmp_path, split={"group": "who"})
    evidence = replace(evidence, audits=[audit_of(columns, Split(group="who"))])
    results = results_of(evidence)
    assert results["No “who” has both training and test rows"] == ("Passed", "50 values")
    assert results["No test row is a copy of a training row"] == ("Passed", "200 rows")
    assert leak_verdict(evidence).answer == "None found."


def test_a_leak_is_the_first_thing_said(tmp_path):
    evidence = replace(made_up(tmp_path), audits=[audit_of(plain(tell=np.arange(200) % 2))])
    assert results_of(evidence)["No single feature gives the outcome away"][0] == "Warning"
    verdict = leak_verdict(evidence)
    assert verdict.is_warning
    assert "'tell' alone predicts the target" in verdict.reason


def test_a_check_that_could_not_run_has_not_passed(tmp_path):
    audit = audit_of(plain(24), Split(duplicates="independent"))
    evidence = replace(made_up(tmp_path), audits=[audit])
    assert [result for result, _ in results_of(evidence).values()] == ["Passed", *["Not run"] * 4]
    assert "1 check passed, and 4 could not run" in leak_verdict(evidence).reason


def test_the_flow_accounts_for_every_row(tmp_path):
    labels = [None] * 10 + ["no", "yes"] * 100
    audit = audit_of({"x": np.random.default_rng(0).random(210), "y": labels})
    evidence = replace(made_up(tmp_path), audits=[audit], samples=200)
    read, lost, kept, _, parts = (step.boxes for step in steps(evidence))
    assert (read, lost) == ([["Read", "210 rows"]], [["Left out", "10 with no outcome"]])
    assert kept == [["Analysed", "200 rows", "100 with the outcome"]]
    assert [box[1] for box in parts] == ["140 rows", "30 rows", "30 rows"]


@pytest.mark.parametrize(("size", "answer"), [(40, "No."), (400, "Enough for a regression.")])
def test_the_sample_size_is_judged_by_rileys_criteria(size, answer, tmp_path):
    assert size_verdict(made_up(tmp_path, size=size)).answer == answer


def test_a_gap_has_newcombes_interval():
    first, second = (
        Estimate(hits / rows, proportion_confint(hits, rows, method="wilson"), 1)
        for hits, rows in ((56, 70), (48, 80))
    )
    expected = confint_proportions_2indep(56, 70, 48, 80, method="newcomb")
    assert gap(first, second).interval == pytest.approx(expected)


def test_an_interval_that_just_excludes_zero_shows_it():
    assert Estimate(-0.048, (-0.097, -0.0003), 1).in_full == "-0.048 (-0.097 to -0.0003)"


def subgroup(rows, auc, margin):
    counts = dict.fromkeys(["tn", "fp", "fn", "tp"], rows // 4)
    scores = {"metrics": {"roc_auc": auc}, "intervals": {"roc_auc": (auc - margin, auc + margin)}}
    return Subgroup(samples=rows, units=rows, confusion=counts, **scores)


def test_a_tiny_subgroup_is_marked_and_never_named_as_the_weakest(tmp_path):
    evidence = made_up(tmp_path)
    wards = {
        "a": subgroup(400, 0.9, 0.02),
        "b": subgroup(200, 0.8, 0.04),
        "c": subgroup(8, 0.2, 0.1),
    }
    metrics = evidence.overall.model_copy(update={"slices": {"ward": wards}})
    evidence = replace(evidence, overall=metrics)
    (table,) = subgroups(evidence)
    assert [row.cells[0] for row in table.rows] == ["a", "b", "c †"]
    assert "Too small to judge" in table.note
    assert weak_subgroups(evidence) == [
        "The ROC AUC is 0.800 where ward is b, against 0.900 where it is a."
    ]


def test_an_external_score_is_set_against_the_internal_one(tmp_path):
    evidence = replace(made_up(tmp_path, partition="external", size=400), external="later")
    assert (
        external_verdict(replace(evidence, internal=evidence.overall)).answer == "No clear change."
    )
    scores = {"metrics": {"roc_auc": 0.999}, "intervals": {"roc_auc": (0.998, 1)}}
    better = evidence.overall.model_copy(
        update={"ensemble": evidence.ensemble.model_copy(update=scores)}
    )
    verdict = external_verdict(replace(evidence, internal=better))
    assert verdict.answer == "It does worse here."
    assert f"a change of {evidence.ensemble.metrics['roc_auc'] - 0.999:.3f}" in verdict.reason

"""The report in a study's own words, and statements that hold only for some designs."""

import html
import re
from dataclasses import replace

import numpy as np
import pytest

from heldout.audit.sample_size import for_a_mean
from heldout.config.report import Report
from heldout.core.schema import Finding
from heldout.core.task import task_for
from heldout.figures.canvas import on_two_lines
from heldout.report.design import count_texts, words
from heldout.report.figures.intervals import forest_plots
from heldout.report.sections.answer import answer, next_steps, title, verdicts
from heldout.report.sections.checks import other_findings
from heldout.report.sections.equations import coefficients
from heldout.report.sections.methods import paragraphs
from heldout.report.sections.models import final_model, scores
from heldout.report.sections.performance import all_metrics
from heldout.report.sections.sample_size import size_sentence, size_table
from heldout.report.sections.trust import cautions
from heldout.report.voice import calling_rows, without_advice
from heldout.serving.card import _how_scored, _scores
from tests.support import glms
from tests.support.predictions import REGRESSION
from tests.support.reports import made_up, written

GLM = {"kind": "glm"}
ONE, TWO = {"a": GLM}, {"a": GLM, "b": {"kind": "lightgbm"}}
FOLDS = {"folds": 3}


def methods(evidence):
    return " ".join(part.text for part in paragraphs(evidence))


def refitted(evidence):
    return replace(evidence, refit=evidence.selections[0], refit_audit=evidence.audits[0])


def with_config(evidence, **sections):
    stored = evidence.config.model_dump(exclude_unset=True)
    return replace(evidence, config=evidence.config.model_validate(stored | sections))


@pytest.fixture(scope="module")
def folds(tmp_path_factory):
    select = {"weights": "stacked", "threshold": "youden"}
    return made_up(tmp_path_factory.mktemp("folds"), models=TWO, split=FOLDS, select=select)


@pytest.mark.parametrize(
    ("counts", "where"),
    [
        ([2, 7, 0], "(These figures are those of split-0. It occurs in 2 of 3 splits.)"),
        ([2, 2, 2], "(The same in every split.)"),
        ([0, 2, 0], "(In split-1 only.)"),
    ],
)
def test_a_warning_says_whose_count_it_gives(counts, where, folds):
    def audit(count):
        found = Finding(check="labels", count=count, message=f"{count} rows differ.")
        return folds.audits[0].model_copy(update={"findings": [found] if count else []})

    evidence = replace(folds, audits=list(map(audit, counts)), warnings=["A fit has 4 events."])
    assert other_findings(evidence) == [f"2 rows differ. {where}"]
    assert "A fit has 4 events. (In at least one split.)" in cautions(evidence)


def test_only_a_test_score_is_an_estimate_for_a_final_model_that_exists(folds, tmp_path):
    tuning = refitted(made_up(tmp_path, partition="validation", models=ONE, split=FOLDS))
    for evidence, is_said in [(refitted(folds), True), (folds, False), (tuning, False)]:
        text = " ".join([*answer(evidence), words(evidence).intervals, scores(evidence).note])
        assert ("final model" in text) == ("estimate for" in text) == is_said
        assert "fitted to all rows" not in methods(evidence)
    assert "Each split's model was trained on" in size_sentence(folds)
    assert "validation scores are optimistic" in " ".join(_how_scored(folds.config, 3))


@pytest.mark.parametrize(
    ("split", "partition", "said"),
    [
        (FOLDS, "test", "from all folds together. "),
        ({"folds": 2, "repeats": 2}, "test", "together in each of the 2 repeats, and those"),
        ({"repeats": 2}, "test", "scored in each of the 2 splits, and those"),
        (FOLDS, "validation", "scored in each of the 3 splits, and those"),
    ],
)
def test_the_note_on_subgroups_says_what_is_averaged(split, partition, said, tmp_path):
    evidence = made_up(tmp_path, partition=partition, models=ONE, split=split)
    assert said in words(evidence).subgroups


@pytest.mark.parametrize(("found", "used"), [(0.1349, 0.13), (0.97, 0.9)])
def test_the_sample_size_follows_from_the_printed_r2(found, used, tmp_path):
    evidence = made_up(tmp_path, REGRESSION, models=ONE)
    evidence.ensemble.metrics["r2"] = found
    table = size_table(evidence)
    assert table.header[2] == f"If R² is {used:.2f}"
    for row, needed in zip(table.rows, for_a_mean(4, used).values(), strict=False):
        assert row.cells[2] == f"{needed:,}"
    assert ("though 0.97 was seen here" in table.note) == (found > 0.9)


def test_repeats_leave_whole_rows_that_add_up_to_each_class(folds):
    twice = replace(folds, overall=folds.overall.model_copy(update={"times_scored": 2}))
    tn, fp, fn, tp = map(int, count_texts([7, 3, 5, 9], twice))
    assert (tn + fp, fn + tp) == (5, 7)
    assert np.abs(np.array([tn, fp, fn, tp]) - [3.5, 1.5, 2.5, 4.5]).max() == 0.5


def test_what_appears_twice_is_told_apart(folds):
    assert "“Equal weights” is the plain average" in scores(folds).note
    assert re.search("the threshold .* each split's own choices", final_model(refitted(folds)))
    assert "summary.csv has the mean of the splits' own values" in all_metrics(folds).note


@pytest.mark.parametrize(("as_is", "how"), [(True, "taken as it is)"), (False, "turned into a")])
def test_an_existing_score_has_its_column_and_what_became_of_it(as_is, how, tmp_path):
    models = ONE | {"old": {"kind": "column", "column": "apache"}}
    evidence = made_up(tmp_path, models=models, evaluate={"reference": "old", "bootstrap": 20})
    for text in (scores(evidence).note, " ".join(answer(evidence)), verdicts(evidence)[0].reason):
        assert "The model old is the existing score in “apache”." in text
    assert f"“apache”, {how}" in methods(replace(evidence, scores_as_is={"old": as_is}))


def test_coefficients_have_labels_and_name_every_reference(tmp_path):
    table = glms.made_up().replace({"ward": {"a": "<=20"}})
    glm = glms.Fit(table, "multiclass", penalty="none").stored
    reference = glm.coefficients[0].reference_class
    labels = {"ward": {"label": "Ward", "b": "B"}, "x": "Age", "outcome": {reference: "healthy"}}
    evidence = made_up(tmp_path, glm.task, models=ONE, report={"labels": labels})
    evidence = replace(evidence, glms={"a": glm})
    found = coefficients("a", glm, evidence)
    terms = {row.cells[0].text.partition(": ")[2]: row.cells[0].aside for row in found.rows}
    assert terms["Ward: ≤20"] == "reference: B"
    assert {"Age", "(intercept)"} <= terms.keys()
    for text in (found.note, forest_plots(evidence)["a"][0].caption, methods(evidence)):
        assert re.search("reference class[^.]* “healthy”", text)


def test_the_card_calls_undefined_what_the_report_does(tmp_path):
    evidence = made_up(tmp_path, models=ONE)
    assert "precision" in evidence.overall.baseline.undefined
    card = "\n".join(_scores("test", evidence.overall, None, evidence.config))
    assert re.search(r"positive predictive value \|.*\| undefined \|", card)


def test_a_page_speaks_of_patients_and_links_to_the_external_sets(tmp_path):
    labels = {"outcome": {"yes": "relapse"}, "site": "Rows <b>sown</b>"}
    report = {"title": "<i>Two rows</i>", "rows": "patients", "labels": labels}
    evidence = made_up(tmp_path, models=ONE, report=report)
    data = evidence.config.data.model_dump(exclude_unset=True) | {"external": {"late": "b.csv"}}
    page = written(with_config(evidence, data=data), tmp_path).read_text()
    assert 'href="../external/late/report.html"' in page
    assert "<i>Two" not in page
    assert "<b>sown" not in page
    text = html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page))
    assert re.search(r"misses \d+% of the patients with relapse", text)
    own = text.replace("<i>Two rows</i>", "").replace("Rows <b>sown</b>", "")
    assert "<i>Two rows</i>" in text
    assert "Rows <b>sown</b>" in text
    assert not re.findall(r"(?i).{20}\brows?\b", own)


def test_the_first_screen_has_no_bare_class_and_no_config_key(folds):
    evidence = replace(folds, explanation=None)
    text = " ".join([*(its.reason for its in verdicts(evidence)), *next_steps(evidence)])
    assert "of the rows with the outcome, and wrongly flags" in text
    assert "`" not in text + words(evidence).caveat
    assert title(evidence) == "Predicting site"


@pytest.mark.parametrize(
    ("report", "said"),
    [({}, "by a time of 5 in “site”"), ({"time_unit": "years"}, "within 5 years")],
)
def test_a_horizon_has_its_unit(report, said, tmp_path):
    evidence = made_up(tmp_path, REGRESSION, models=ONE, report=report)
    assert title(replace(evidence, task=task_for("survival", horizon=5))).endswith(said)


@pytest.mark.parametrize(
    ("warning", "found"),
    [
        ("It is 0.5. Check it. Set `duplicates: independent` under split.", "It is 0.5. Check it."),
        ("It has signs. If so, give it `as_is`. If not, don't.", "It has signs."),
        ("'a. data.x' leaks. List it in data.exclude. It is big.", "'a. data.x' leaks. It is big."),
        ("data.missing lists it.", "data.missing lists it."),
    ],
)
def test_a_page_keeps_what_was_found_and_drops_the_advice(warning, found):
    assert without_advice(warning) == found


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("images", "An image of 3 images"),
        ("women", "A woman of 3 women"),
        ("biopsies", "A biopsy of 3 biopsies"),
        (["fetus", "fetuses"], "A fetus of 3 fetuses"),
    ],
)
def test_rows_get_their_noun_except_in_a_users_text(rows, said):
    say = calling_rows(*Report(rows=rows).nouns, ["six rows"])
    assert say("A row of 3 rows: “row”, 'rows', six rows") == f"{said}: “row”, 'rows', six rows"


def test_a_partition_is_data_unless_its_rows_are_counted():
    say = calling_rows("woman", "women", [])
    assert say("Training rows, and 36 test rows") == "Training data, and 36 test women"


def test_the_config_overrides_a_files_labels_and_a_column_may_be_called_outcome():
    report = Report(labels={"Body Mass": "Weight", "outcome": "Earlier outcome"})
    labels = report.for_data("y", {"body_mass": "BM", "age": "Age", "outcome": ""})
    found = map(labels.of_column, ["body_mass", "age", "outcome", "y"])
    assert list(found) == ["Weight", "Age", "Earlier outcome", "y"]


def test_a_column_has_its_label_wherever_the_design_names_it(tmp_path):
    split, labels = FOLDS | {"group": "pid"}, {"pid": "patient number"}
    evidence = made_up(tmp_path, models=ONE, split=split, report={"labels": labels})
    assert "grouped by patient number" in methods(evidence)
    assert "pid" not in methods(evidence)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Age", "Age"),
        ("Progesterone receptor (fmol/L)", "Progesterone receptor\n(fmol/L)"),
        ("x" * 22 + "y" * 30 + ": male", "x" * 22 + "\nyyyyyyyyyy…yyyy: male"),
    ],
)
def test_a_long_name_beside_an_axis_takes_two_lines_and_keeps_its_end(name, shown):
    assert on_two_lines(name) == shown


def test_the_first_screen_names_a_model_that_the_final_one_drops(folds):
    chosen = folds.selections[0].model_copy(update={"weights": {"a": 1.0, "b": 0.0}})
    evidence = replace(refitted(folds), refit=chosen)
    assert folds.weighted_models == ["a", "b"]
    assert "It gives no weight to b." in answer(evidence)
    assert "the weight a 1" in final_model(evidence)


@pytest.mark.parametrize(
    ("word", "labels", "name"),
    [
        ("Death", {}, "Death"),
        ("1", {}, "Status at the end"),
        ("yes", {}, "Status at the end"),
        ("present", {}, "Status at the end"),
        ("Dead", {"outcome": "death from any cause"}, "death from any cause"),
        ("Death", {"outcome": {"death": "dying"}}, "dying"),
    ],
)
def test_an_event_is_named_by_its_label_or_its_word_or_its_column(word, labels, name):
    report = Report(labels=labels).for_data("status", {"status": "Status at the end"})
    assert report.of_event("status", word, {"status": "Status at the end"}) == name

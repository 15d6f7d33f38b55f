"""Reading a time to an event, auditing it, and what `heldout init` proposes for it."""

import numpy as np
import pytest

from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.init.columns import horizon_for
from tests.support.samples import audit_of, external_of, findings_of, samples_of, split_frame
from tests.support.studies import SURVIVAL, followed, patients

ROWS = {"x": [1, 2, 3, 4], "years": [0, 0, 2.5, 6], "died": [1, 0, 1, 0]}


@pytest.mark.parametrize(
    ("words", "positive"),
    [
        ([1, 0, 1, 0], None),
        ([1.0, 0.0, 1.0, 0.0], None),
        (["Yes", "no", "YES", "no"], None),
        ([True, False, True, False], None),
        (["dead", "alive", "Dead", "alive"], "dead"),
        ([2, 1, 2, 1], 2),
        ([0, 1, 0, 1], 0),
    ],
)
def test_any_two_words_give_the_same_labels(words, positive):
    samples = samples_of(ROWS | {"died": words}, **SURVIVAL, positive=positive)
    assert samples.outcome.values.tolist() == ROWS["years"]
    assert (~samples.outcome.had_event).tolist() == [False, True, False, True]
    assert list(samples.schema.features) == ["x"]


@pytest.mark.parametrize(
    ("columns", "keys", "message"),
    [
        ({"years": [1, -2, 3, 6]}, {}, "data row 2: '-2' is a negative time"),
        ({"years": [1, None, 3, 6]}, {}, "data row 2: a blank cell is no time"),
        ({"died": [1, None, 1, 0]}, {}, "does not say whether the event happened"),
        ({"died": [1, 2, 1, 0]}, {}, "'0', '1', '2'.*data.competing"),
        ({"died": [0, 0, 0, 0]}, {}, "has no event"),
        ({"died": [2, 1, 2, 1]}, {}, "Set data.positive to the one that means"),
        ({}, {"horizon": 6}, "no row of .* is followed beyond 6.*such as 5.988"),
        ({"died": [0, 0, 1, 0]}, {"horizon": 1}, "the first event in .* is at 2.5"),
        ({}, {"features": ["x", "died"]}, "'died', which is data.event"),
        ({}, {"event": "years"}, "data.event is the target"),
    ],
)
def test_bad_input_says_what_to_do(columns, keys, message):
    with pytest.raises(HeldoutError, match=message):
        samples_of(ROWS | columns, **SURVIVAL | keys)


@pytest.mark.parametrize("keys", [{}, {"positive": 1}, {"missing": ["2"]}], ids=str)
def test_a_third_code_is_never_censored_and_no_message_advises_that(keys):
    with pytest.raises(HeldoutError, match=r"data.competing.*would overstate the risk"):
        samples_of(ROWS | {"died": [1, 2, 1, 0]}, **SURVIVAL | keys)


def test_a_column_named_censored_must_say_which_code_is_the_event():
    rows, keys = {"x": ROWS["x"], "years": ROWS["years"]}, SURVIVAL | {"event": "censored"}
    rows["censored"] = [0, 1, 0, 1]
    with pytest.raises(HeldoutError, match=r"'censored' holds '0', '1'. Set data.positive"):
        samples_of(rows, **keys)
    assert (~samples_of(rows, **keys, positive=0).outcome.had_event).tolist() == [0, 1, 0, 1]


def test_the_audit_sees_partitions_whose_follow_up_ends_before_the_horizon():
    table = followed(patients(600))[["a", "years", "died"]].assign(entry=np.linspace(0, 8, 600))
    table["died"] *= table["years"] <= 9 - table["entry"]
    table["years"] = table["years"].clip(upper=9 - table["entry"])

    def levels(rows):
        audit = audit_of(rows, Split(method="time", column="entry"), **SURVIVAL)
        return [finding.level for finding in findings_of(audit, "short_follow_up")]

    assert levels(table) == ["warning", "warning"]
    short = table["years"].clip(upper=np.where(table.index < 500, 3, 9))
    assert levels(table.assign(years=short.mask(table.index == 599, 5)))[0] == "error"


def test_an_external_set_keeps_to_the_studys_codes_and_horizon():
    study = samples_of(ROWS, **SURVIVAL)
    assert external_of(ROWS | {"died": [1] * 4}, study).outcome.values.tolist() == ROWS["years"]
    with pytest.raises(
        HeldoutError, match="and the study: there are the event codes '0', '1', '2'"
    ):
        external_of(ROWS | {"died": [2, 1, 2, 1]}, study)
    with pytest.raises(HeldoutError, match="is followed beyond 3"):
        external_of(ROWS | {"years": [1, 2, 3, 3]}, study)


def test_folds_are_stratified_by_the_event():
    table = followed(patients(300))[["a", "years", "died"]]
    tests = [
        split_frame(table, Split(folds=5), n, **SURVIVAL).query("partition == 'test'")
        for n in range(5)
    ]
    assert np.ptp([(its["died"] == "1").sum() for its in tests]) <= 1


def test_a_table_without_censoring_passes_the_audit():
    table = followed(patients(300)).assign(died=1)[["a", "b", "years", "died"]]
    assert not audit_of(table, **SURVIVAL).findings


@pytest.mark.parametrize(
    ("leak", "into"),
    [
        (lambda t: t["died"] * 7, "the event almost"),
        (lambda t: t["years"] * 12, "the time almost"),
        (lambda t: t["years"].clip(upper=4), "the time"),
        (lambda t: t["died"] * (t["years"] <= 4), "the event by the horizon"),
    ],
)
def test_the_audit_finds_a_leak_into_the_time_or_the_event_once(leak, into):
    table = followed(patients(400))[["a", "years", "died"]].assign(leak=leak)
    (finding,) = findings_of(audit_of(table, **SURVIVAL), "target_leak")
    assert f"'leak' alone predicts {into}" in finding.message


@pytest.mark.parametrize(
    ("name", "longest", "horizon"),
    [
        ("years", 9, 5),
        ("futime", 3000, 1825),
        ("months", 60, 36),
        ("hours", 900, 500),
        ("t", 0.5, 0.3),
    ],
)
def test_the_proposed_horizon_is_a_customary_time(name, longest, horizon):
    assert horizon_for(name, np.linspace(0, longest, 100))[0] == horizon

import numpy as np
import pytest

from heldout.config.split import Split
from tests.support.samples import audit_of, findings_of, plain

ROWS = 600
UNIT = np.arange(ROWS) // 15
RANDOM = np.random.default_rng(2)
LEVEL = RANDOM.normal(size=40)[UNIT]
NOISE = RANDOM.normal(size=ROWS)
SPARSE = RANDOM.integers(10**8, size=ROWS)


def named(audit, check):
    return [name for finding in findings_of(audit, check) for name in finding.columns]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("n", np.arange(ROWS) + 1000, True),
        ("n", [f"case {row}" for row in range(ROWS)], True),
        ("record_id", SPARSE, True),
        ("price", SPARSE, False),
        ("lipid", SPARSE, False),
        ("n", NOISE, False),
        ("n", np.datetime64("2020-01-01") + np.arange(ROWS), False),
    ],
)
def test_identifiers_are_told_from_quantities(name, values, expected):
    assert named(audit_of(plain(ROWS, **{name: values})), "identifier") == [name] * expected


def test_the_id_column_is_no_finding():
    assert audit_of(plain(n=np.arange(200)), id="n").findings == []


@pytest.mark.parametrize("values", [UNIT, [f"m{unit}" for unit in UNIT]], ids=["codes", "words"])
@pytest.mark.parametrize("exclude", [[], ["machine"]])
def test_a_column_whose_rows_share_their_target_looks_like_groups(values, exclude):
    columns = plain(ROWS, machine=values, y=LEVEL + NOISE / 2)
    audit = audit_of(columns, task="regression", exclude=exclude)
    (finding,) = findings_of(audit, "possible_group")
    assert (finding.columns, finding.count) == (["machine"], 40)


@pytest.mark.parametrize(
    ("keys", "level"),
    [
        ({}, "error"),
        ({"folds": 3, "inner_folds": 2}, "error"),
        ({"ungrouped": ["patient_id"]}, "warning"),
        ({"method": "time", "column": "x"}, "warning"),
    ],
)
def test_a_random_split_of_one_patients_rows_is_refused(keys, level):
    audit = audit_of(plain(ROWS, patient_id=UNIT), Split(**keys))
    assert [its.level for its in findings_of(audit, "possible_group")] == [level]


def test_a_patients_texts_are_a_group_though_the_study_has_no_other_feature():
    columns = plain(ROWS, patient_id=UNIT, note=[f"note {row}" for row in range(ROWS)])
    audit = audit_of(columns, features=[], text=["note"])
    assert named(audit, "possible_group") == ["patient_id"]


def test_a_declared_group_is_no_finding():
    audit = audit_of(plain(ROWS, patient=UNIT), Split(group="patient"))
    assert named(audit, "possible_group") == []


def test_the_patient_is_named_and_not_their_age():
    columns = plain(ROWS, patient=UNIT, age=UNIT // 2 * 3, y=LEVEL[UNIT // 2 * 15] + NOISE / 2)
    assert named(audit_of(columns, task="regression"), "possible_group") == ["patient"]


def test_a_quantity_or_an_unrelated_category_is_no_group():
    columns = plain(ROWS, dose=UNIT, colour=[f"c{n % 25}" for n in SPARSE], y=UNIT / 5 + NOISE)
    assert named(audit_of(columns, task="regression"), "possible_group") == []


@pytest.mark.parametrize(("last", "expected"), [(np.arange(150) // 15, True), (UNIT[450:], False)])
def test_patients_are_named_if_only_the_supplied_test_set_parts_them(last, expected):
    supplied = ["train"] * 300 + ["val"] * 150 + ["test"] * 150
    columns = plain(ROWS, patient=[*UNIT[:450], *last], p=supplied)
    audit = audit_of(columns, Split(method="column", column="p"))
    assert named(audit, "possible_group") == ["patient"] * expected


def test_small_groups_in_a_large_table_are_groups_and_no_identifier():
    audit = audit_of(plain(300_000, patient=np.arange(300_000) // 2))
    assert [(f.check, f.count) for f in audit.findings] == [("possible_group", 150_000)]


@pytest.mark.parametrize("name", ["record_id", "ID", "USUBJID", "patientNbr", "mrn", "scan_id"])
def test_an_id_that_repeats_is_a_group_whatever_the_labels(name):
    audit = audit_of(plain(ROWS, **{name: np.arange(ROWS) // 4}))
    assert named(audit, "possible_group") == [name]


def test_the_first_column_of_a_redcap_export_is_a_group_whatever_its_name():
    columns = {"screening": np.arange(ROWS) // 4, "redcap_event_name": [*"abcd"] * 150}
    assert named(audit_of(columns | plain(ROWS)), "possible_group") == ["screening"]


def test_a_patient_is_named_even_if_few_of_them_return():
    audit = audit_of(plain(ROWS, patient_id=np.arange(ROWS) % 540))
    assert named(audit, "possible_group") == ["patient_id"]


def test_the_id_of_a_category_is_no_group():
    assert named(audit_of(plain(ROWS, admission_type_id=SPARSE % 8)), "possible_group") == []


def test_a_column_of_lists_is_no_group():
    ticked = np.random.default_rng(0).random((ROWS, 5)) < 0.5
    cells = [";".join(np.array([*"abcde"])[row]) for row in ticked]
    assert named(audit_of(plain(ROWS, boxes=cells)), "possible_group") == []

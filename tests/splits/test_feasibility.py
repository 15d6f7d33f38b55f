"""Too many folds are refused, with the number that works."""

import re

import numpy as np
import pytest

from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.splits.feasibility import make_feasible_split
from heldout.splits.methods import make_split
from tests.support.samples import findings_of, plain, samples_of


def with_events(events, rows=60, **columns):
    return plain(rows, y=(np.arange(rows) < events).astype(int), **columns)


def refusal(columns, keys, **data):
    split = Split(**keys)
    samples = samples_of(columns, split, features=["x"], **data)
    try:
        for number in range(split.count):
            make_feasible_split(samples, split, number)
    except HeldoutError as error:
        return str(error)
    return None


def passes_the_audit(columns, keys, **data):
    split = Split(**keys)
    samples = samples_of(columns, split, features=["x"], **data)
    try:
        audits = [
            audit_split(samples, make_split(samples, split, n), split) for n in range(split.count)
        ]
    except HeldoutError:
        return False
    return all(finding.level != "error" for audit in audits for finding in audit.findings)


@pytest.mark.parametrize(
    ("columns", "keys", "words"),
    [
        (
            with_events(7),
            {"folds": 10},
            "the class '1' has 7 rows. The most that works is `folds: 7`",
        ),
        # A test set takes two of the seven.
        (with_events(7), {"folds": 5, "inner_folds": 8}, "works is `inner_folds: 5`"),
        (with_events(4), {"folds": 5, "inner_folds": 5}, "`folds: 4` and `inner_folds: 3`"),
        (with_events(6), {"inner_folds": 10}, "works is `inner_folds: 5`"),
        (
            plain(60, g=np.arange(60) // 10),
            {"folds": 10, "group": "g"},
            "60 rows in 6 groups, and the class '0' has 30 rows in 6 groups. The most that works "
            "is `folds: 6`",
        ),
        (
            plain(60, t=np.arange(60) // 10),
            {"method": "time", "column": "t", "folds": 9},
            "at 6 distinct times, and the class '0' has 30 rows. The most that works is `folds: 4`",
        ),
    ],
    ids=["events", "inner events", "both", "one split", "groups", "times"],
)
def test_the_refusal_names_the_number_that_works(columns, keys, words):
    assert words in refusal(columns, keys)


def test_repeats_that_would_all_be_the_same_are_refused():
    keys = {"folds": 6, "repeats": 2, "group": "g"}
    assert "every repeat would have the same" in refusal(plain(60, g=np.arange(60) // 10), keys)
    assert "works is `folds: 5`" in refusal(plain(60, g=np.arange(60) // 10), keys | {"folds": 9})


def test_too_few_rows_are_refused_without_classes_too():
    message = refusal(
        plain(12, y=np.arange(12.0)), {"folds": 3, "inner_folds": 9}, task="regression"
    )
    assert message.endswith("The data has 12 rows. The most that works is `inner_folds: 8`.")


@pytest.mark.parametrize("seed", range(12))
def test_what_is_proposed_passes_the_audit_and_what_is_refused_would_not(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(30, 60))
    columns = with_events(random.integers(4, 12), rows, g=random.integers(0, 25, rows))
    keys = {"group": "g", "repeats": 2, "folds": int(random.integers(3, 9))}
    keys["inner_folds"] = int(random.integers(3, 9))
    message = refusal(columns, keys)
    assert passes_the_audit(columns, keys) == (message is None)
    proposed = {key: int(number) for key, number in re.findall(r"`(\w+): (\d+)`", message or "")}
    assert passes_the_audit(columns, keys | proposed)


def test_where_no_number_works_the_audit_stops_the_run():
    split = Split(inner_folds=2, method="column", column="part")
    part = np.where(np.isin(np.arange(60), [0, 58, 59]), "test", "train")
    samples = samples_of(with_events(2, part=part), split)
    audit = audit_split(samples, make_feasible_split(samples, split, 0), split)
    assert {finding.level for finding in findings_of(audit, "one_class")} == {"error"}

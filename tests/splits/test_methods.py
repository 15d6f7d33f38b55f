"""Properties of every method, on seeded random tables."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.splits.methods import make_split
from tests.support.samples import frame_of, samples_of

USED = ["train", "validation", "test"]
METHODS = {
    "random": ({}, 1),
    "repeats": ({"repeats": 2}, 2),
    "folds": ({"folds": 3}, 3),
    "keep": ({}, 1),
    "time": ({"method": "time", "column": "t"}, 1),
    "time folds": ({"method": "time", "column": "t", "folds": 2}, 2),
    "column": ({"method": "column", "column": "p"}, 1),
    "leave_out": ({"method": "leave_out", "column": "site"}, 3),
}


def random_table(seed, rows=None):
    """Return uneven groups, copies within and across them, blank rows and skewed classes."""
    random = np.random.default_rng(seed)
    rows = rows or int(random.integers(100, 400))
    count = int(random.integers(rows // 8, rows))
    groups = random.choice(count, rows, p=random.dirichlet(np.full(count, 2.0)))
    features = random.normal(size=(rows, 2)).round(6)
    copied = random.random(rows) < random.choice([0, 0.02, 0.08])
    features[copied] = features[random.integers(rows, size=copied.sum())]
    features[random.random(rows) < 0.03] = np.nan

    task = ["binary", "multiclass", "regression"][seed % 3]
    classes = 2 if task == "binary" else 4
    labels = random.choice(classes, rows, p=random.dirichlet(np.full(classes, 4.0)))
    if random.random() < 0.3:
        labels = labels[groups]
    labels[:classes] = range(classes)
    moved = random.random(rows) < 0.03
    table = {
        "id": [f"s{row}" for row in range(rows)],
        "a": features[:, 0],
        "b": features[:, 1],
        "y": labels + random.normal(size=rows) if task == "regression" else labels,
        "g": groups,
        "t": random.integers(60, size=count)[groups] + random.integers(4, size=rows),
        "p": np.where(groups % 4, "train", "test"),
        "site": (groups + moved) % 3,
    }
    return pd.DataFrame(table), {"task": task, "id": "id", "features": ["a", "b"]}


def study(method, seed, folder, rows=None):
    table, data = random_table(seed, rows)
    keys = METHODS[method][0] | {"group": "g" if seed % 4 else None, "seed": seed}
    if method == "keep":
        earlier = samples_of(table[: len(table) * 2 // 3], Split(**keys), **data)
        make_split(earlier, Split(**keys)).save(folder / "earlier.parquet", {})
        keys["keep"] = str(folder / "earlier.parquet")
    return table, Split(**keys), data


def assert_no_leak(frame, split):
    used = frame[frame.partition != "unused"]
    assert frame.sample_id.is_unique
    assert used.groupby("unit").partition.nunique().max() == 1
    if split.group:
        assert used.groupby("g").partition.nunique().max() == 1
    if split.method == "time":
        train, validation, test = (used.t[used.partition == name] for name in USED)
        assert train.max() < validation.min() <= validation.max() < test.min()
    else:
        generated = used[used.partition != "test"] if split.method == "column" else used
        assert generated.groupby(["a", "b"]).partition.nunique().max() == 1


def is_usable(frame, task, is_by_site):
    labels = [set(frame.y[frame.partition == name]) for name in USED]
    if task == "regression":
        return all(labels)
    if is_by_site and labels[-1] and frame.groupby("site").y.nunique().max() > 1:
        labels.pop()  # A left-out site may have one class, if another has more.
    return min(map(len, labels)) > 1 and labels[0] == set(frame.y)


@pytest.mark.parametrize("method", METHODS)
def test_no_split_leaks_and_the_audit_stops_exactly_the_unusable_ones(method, tmp_path):
    usable = []
    for seed in range(18):
        try:
            table, split, data = study(method, seed, tmp_path)
            samples = samples_of(table, split, **data)
            assignments = [make_split(samples, split, n) for n in range(METHODS[method][1])]
        except HeldoutError as error:
            usable.append(False)
            if "duplicates: independent" not in str(error):
                raise
            continue
        tested = Counter()
        for assignment in assignments:
            frame = frame_of(samples, assignment)
            assert_no_leak(frame, split)
            findings = audit_split(samples, assignment, split).findings
            usable.append(is_usable(frame, data["task"], method == "leave_out"))
            assert usable[-1] == all(finding.level == "warning" for finding in findings), seed
            tested.update(frame.sample_id[frame.partition == "test"])
        if split.has_folds:
            assert set(tested.values()) == {1}
            assert split.method == "time" or len(tested) == len(table)
    assert np.mean(usable) >= 0.85


@pytest.mark.parametrize("method", METHODS)
def test_tiny_tables_give_a_split_or_a_message_and_never_a_traceback(method, tmp_path):
    outcomes = Counter()
    for seed in range(16):
        try:
            table, split, data = study(method, seed, tmp_path, rows=8 + seed)
            samples = samples_of(table, split, **data)
            assignment = make_split(samples, split, METHODS[method][1] - 1)
        except HeldoutError:
            outcomes["refused"] += 1
            continue
        findings = audit_split(samples, assignment, split).findings
        passed = all(finding.level == "warning" for finding in findings)
        assert passed == is_usable(
            frame_of(samples, assignment), data["task"], method == "leave_out"
        ), seed
        outcomes[passed] += 1
    assert outcomes[True] > 0


@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.parametrize("method", METHODS)
def test_with_ids_the_order_of_rows_changes_no_assignment_and_no_audit(method, seed, tmp_path):
    table, split, data = study(method, seed, tmp_path)
    results = []
    for rows in (table, table.sample(frac=1, random_state=seed)):
        samples = samples_of(rows, split, **data)
        assignment = make_split(samples, split, METHODS[method][1] - 1)
        frame = frame_of(samples, assignment).set_index("sample_id")[["partition", "unit"]]
        results.append((frame.to_dict(), audit_split(samples, assignment, split)))
    assert results[0] == results[1]


@pytest.mark.parametrize("seed", range(6))
def test_other_test_labels_change_no_assignment_finding_or_summary(seed, tmp_path):
    table, split, data = study("column", seed, tmp_path)
    table["leak"] = table.y
    data["features"] = ["a", "b", "leak"]
    other, in_test = table.copy(), table.p == "test"
    labels = np.random.default_rng(seed).permutation(table.y[in_test])
    other.loc[in_test, "y"] = labels * 1000 if data["task"] == "regression" else labels
    assert not other.y.equals(table.y)

    results = []
    for rows in (table, other):
        samples = samples_of(rows, split, **data)
        assignment = make_split(samples, split)
        results.append((list(assignment.partitions), audit_split(samples, assignment, split)))
    assert results[0] == results[1]
    assert "target_leak" in [finding.check for finding in results[0][1].findings]


@pytest.mark.parametrize("seed", range(4))
def test_other_test_features_move_no_row_between_training_and_validation(seed, tmp_path):
    table, split, data = study("column", seed, tmp_path)
    other, in_test = table.copy(), table.p == "test"
    other.loc[in_test, ["a", "b"]] = table[["a", "b"]][~in_test].to_numpy()[: in_test.sum()]
    first, second = (make_split(samples_of(t, split, **data), split) for t in (table, other))
    assert list(first.partitions) == list(second.partitions)

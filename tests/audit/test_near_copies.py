"""Near copies, from the file to the split, the audit and the report."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import alike
from heldout.audit.external import audit_external
from heldout.audit.record import Copies, Overview
from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.core.samples import NEAR_COPIES
from heldout.report.design import description
from heldout.report.sections.checks import leak_checks
from heldout.splits.methods import all_for_testing, make_split
from tests.support.reports import made_up
from tests.support.samples import audit_of, external_of, findings_of, plain, samples_of

ACROSS = "duplicates_across_partitions"
RANDOM = np.random.default_rng(0)
ORIGINALS = [alike.prose(RANDOM, 30) for _ in range(80)]
TEXTS = ORIGINALS + [alike.reworded(text, RANDOM, 2) for text in ORIGINALS[:40]]
"""Row 80 is a copy of row 0, and so on. They have the same label."""
SUPPLIED = ["train"] * 110 + ["test"] * 10


def read(split=None, **columns):
    return samples_of(plain(120, note=TEXTS, **columns), split, text=["note"])


def audited(split, **columns):
    samples = read(split, **columns)
    return audit_split(samples, make_split(samples, split), split)


def row_in_the_report(folder, audit):
    rows = leak_checks(replace(made_up(folder), audits=[audit])).rows
    return next(row.cells for row in rows if "is a copy" in str(row.cells[0]))


@pytest.mark.parametrize("keys", [{}, {"folds": 3, "inner_folds": 3}, {"seed": 1}])
def test_a_copy_has_the_partition_the_fold_and_the_unit_of_its_original(keys):
    assigned = make_split(read(), Split(**keys))
    folds = [] if assigned.inner_folds is None else [assigned.inner_folds]
    for values in (assigned.partitions, np.asarray(assigned.groups), *folds):
        assert np.array_equal(values[:40], values[80:])
    assert len(set(assigned.groups.to_pylist())) == 80


def test_copies_in_a_supplied_training_set_share_their_inner_fold():
    split = Split(method="column", column="p", inner_folds=5)
    folds = make_split(read(split, p=SUPPLIED), split).inner_folds
    assert np.array_equal(folds[:30], folds[80:110])


def test_coincidences_and_a_study_from_before_near_copies_have_no_ties():
    samples = read()
    older = replace(samples, table=samples.table.drop_columns(NEAR_COPIES))
    for its, split in ((samples, Split(duplicates="independent")), (older, Split())):
        assigned = make_split(its, split)
        assert len(set(assigned.groups.to_pylist())) == 120
        assert audit_split(its, assigned, split).copies is None


def test_copies_that_were_kept_together_are_counted(tmp_path):
    audit, sentence = audited(Split()), "80 rows are copies or near copies, in 40 sets."
    assert (audit.copies, audit.findings) == (Copies(rows=80, sets=40), [])
    assert sentence in Overview.of({}, [audit]).contents()
    claim, result, _ = row_in_the_report(tmp_path, audit)
    assert (claim.aside, result) == (sentence, "Passed")


def test_copies_that_a_supplied_split_parts_do_not_pass(tmp_path):
    audit = audited(Split(method="column", column="p"), p=SUPPLIED)
    (finding,) = findings_of(audit, ACROSS)
    assert finding.ids == [str(row) for row in range(111, 121)]
    claim, result, _ = row_in_the_report(tmp_path, audit)
    assert result == "Warning"
    assert claim.aside.startswith("10 test rows (100.0%) have")
    assert "nearly the same text" in claim.aside
    assert "in 40 sets" in claim.aside
    assert "remove the copies that the model trains" in claim.aside
    assert "private-examples.html" in claim.aside


def test_time_only_reports_copies():
    audit = audited(Split(method="time", column="day"), day=np.arange(120))
    assert (audit.partitions["test"].rows, findings_of(audit, ACROSS)[0].count) == (18, 36)


def test_a_copy_with_another_label_is_a_warning():
    labels = np.arange(120) % 2
    labels[80] = 1
    audit = audited(Split(method="column", column="p"), p=SUPPLIED, y=labels)
    assert findings_of(audit, "conflicting_labels")[0].ids == ["1", "81"]


def saved(folder, images):
    paths = [str(folder / f"{number}.png") for number in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    return paths


def test_an_external_set_is_checked_against_the_studys_images_and_texts(tmp_path):
    scenes = [alike.scene(np.random.default_rng(seed), 48) for seed in range(16)]
    paths = saved(tmp_path, [*scenes, alike.brightened(scenes[0], 1.2)])
    roles = {"text": ["note"], "images": ["photo"]}
    study = samples_of(plain(10, photo=paths[:10], note=TEXTS[:10]), **roles)
    columns = plain(7, x=np.arange(7), photo=paths[10:], note=[TEXTS[81], *TEXTS[10:16]])
    external = external_of(columns, study)
    audit = audit_external(external, all_for_testing(external, Split()), study, Split())
    assert findings_of(audit, ACROSS)[0].ids == ["1", "7"]


def test_a_placeholder_is_named_and_its_rows_are_split_freely(tmp_path):
    paths = saved(tmp_path, [alike.scene(np.random.default_rng(seed), 48) for seed in range(20)])
    audit = audit_of(plain(80, photo=paths + paths[:1] * 60), images=["photo"])
    (finding,) = findings_of(audit, ACROSS)
    assert (finding.count, audit.copies) == (61, None)
    assert "placeholder" in finding.message


@pytest.mark.parametrize(
    ("text", "features", "counts"),
    [(ORIGINALS[0], ["x"], [25]), ("Great!", ["x"], []), (ORIGINALS[0], [], [])],
)
def test_a_long_text_that_recurs_too_often_to_tie_its_rows_is_named(text, features, counts):
    columns = plain(104, note=ORIGINALS[1:] + [text] * 25)
    audit = audit_of({name: columns[name] for name in ["y", "note", *features]}, text=["note"])
    found = findings_of(audit, ACROSS)
    assert [its.count for its in found] == counts
    assert all(its.message.startswith("The text of 25 rows recurs") for its in found)


def test_the_methods_say_how_copies_were_found_and_kept(tmp_path):
    evidence = replace(made_up(tmp_path), audits=[audited(Split())], columns={"note": "text"})
    text = description(evidence)
    assert "near copies of texts by" in text
    assert "80 rows that were copies or near copies, in 40 sets" in text
    assert "kept together, as were near copies" in text

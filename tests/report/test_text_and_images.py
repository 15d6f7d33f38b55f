"""What the report says of text and images must come from what ran."""

from dataclasses import replace

import numpy as np
import pytest

from heldout.report.figures.intervals import forest_plots
from heldout.report.sections.checks import leak_checks
from heldout.report.sections.methods import paragraphs
from tests.support import glms
from tests.support.encoders import write_scans
from tests.support.reports import made_up, written
from tests.support.samples import audit_of, plain

COLUMNS = {"x": "numeric", "title": "text", "note": "text", "photo": "image"}
DATA = {"path": "t.csv", "target": "y", "task": "binary"}
ROLES = {"text": ["title", "note"], "images": ["photo"]}


def study_of(folder, **models):
    evidence = made_up(folder, data=DATA | ROLES, models=models, seeds=[0])
    return replace(evidence, columns=COLUMNS)


def having_read(evidence, *columns):
    for run in evidence.runs["tuned"]:
        run.ending.columns[:] = columns
    return evidence


def methods(evidence):
    return " ".join(part.text for part in paragraphs(evidence))


def test_a_model_reads_only_the_columns_that_its_keys_leave_it(tmp_path):
    text = methods(
        study_of(
            tmp_path,
            words={"kind": "glm", "text": "ngrams", "exclude": ["title"]},
            probe={"kind": "glm", "text": "bert", "images": "vit", "features": ["photo"]},
            bare={"kind": "glm", "features": ["x", "note"]},
        )
    )
    assert "For words, “note” was reduced" in text
    assert "The text was not used by bare and probe." in text
    assert "For probe, each image in “photo” was embedded by the frozen encoder vit, after" in text
    assert "The model bare used only “x”." in text
    assert "bert" not in text


@pytest.mark.parametrize(
    ("columns", "said", "unused"),
    [
        (["photo"], "the images in “photo”, and on no other column", "The text was"),
        (
            ["title", "note"],
            "at most the first 256 tokens of “title” and “note”",
            "The images were",
        ),
    ],
)
def test_fine_tuning_is_described_as_it_ran(tmp_path, columns, said, unused):
    evidence = study_of(tmp_path, tuned={"kind": "finetune", "encoder": "some"})
    text = methods(having_read(evidence, *columns))
    assert f"We fine-tuned tuned on {said}" in text
    assert f"{unused} not used by tuned." in text
    assert "for 3 epochs" in text
    assert "stopping after" not in text


def test_blank_texts_and_images_are_missing_values(tmp_path):
    write_scans(tmp_path, 39)
    photos = [None, *map(str, sorted(tmp_path.glob("*/*.png")))]
    notes = [None, "", "  ", *(f"note {row}" for row in range(37))]
    audit = audit_of(plain(40, title=["a"] * 40, note=notes, photo=photos), **ROLES)
    evidence = study_of(
        tmp_path,
        words={"kind": "glm", "text": "ngrams"},
        probe={"kind": "glm", "text": "bert", "images": "vit", "exclude": ["note"]},
    )
    text = methods(replace(evidence, audits=[audit]))
    assert "4 values were missing, in 2 predictors." in text
    assert "For words, missing texts were taken as empty texts." in text
    assert "For probe, missing images were replaced by a plain grey image." in text


@pytest.mark.parametrize("others", [["x"], []])
def test_an_embeddings_terms_are_not_shown_and_make_no_equation(tmp_path, others):
    table = glms.made_up()[["y", *others]]
    table["note (embedding 0)"] = np.random.default_rng(0).normal(size=len(table))
    evidence = study_of(tmp_path, probe={"kind": "glm", "text": "bert"})
    evidence = replace(evidence, glms={"probe": glms.Fit(table).stored})
    page = written(evidence, tmp_path).read_text()
    assert ("mean nothing one by one" in page) == bool(others)
    assert "(embedding" not in page
    assert "equation of" not in page
    assert ("Coefficient</th>" in page) == bool(forest_plots(evidence)) == bool(others)


def test_a_study_of_images_alone_says_why_a_check_did_not_run(tmp_path):
    evidence = made_up(tmp_path)
    audit = evidence.audits[0].model_copy(update={"checked": {"possible_group": 1}})
    evidence = replace(evidence, columns={"photo": "image"}, audits=[audit])
    cells = str([row.cells for row in leak_checks(evidence).rows])
    assert "other than text and images" in cells
    assert "needs 30 rows" not in cells

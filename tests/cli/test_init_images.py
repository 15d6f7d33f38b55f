"""`heldout init` and `heldout.create`, for folders and for tables with paths or text."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from heldout import create
from tests.support.images import by_class, write_images
from tests.support.studies import patients


def config(folder="."):
    return yaml.safe_load(Path(folder, "config.yaml").read_text())


@pytest.fixture
def init(heldout):
    def init(names):
        write_images(Path("photos"), names)
        return heldout("init photos --effort quick")

    return init


@pytest.fixture
def table(heldout):
    random, words = np.random.default_rng(0), ["no", "pain", "slept", "well", "today", "fever"]
    names = [f"scans/{row}.png" for row in range(40)]
    write_images(Path(), names)
    notes = [" ".join(random.choice(words, 12)) for _ in names]
    return patients(40)[["a", "outcome"]].assign(key=notes, scan=names)


def test_a_folder_needs_no_flag(init):
    said = init(
        by_class(12, "train/{label}/{number}.png") + by_class(6, "test/{label}/{number}.png")
    )
    assert config()["data"] == {
        "path": "photos",
        "target": "label",
        "task": "binary",
        "positive": "cat",
        "images": ["image"],
        "id": "file",
    }
    assert config()["split"].items() >= {"method": "column", "column": "partition"}.items()
    assert "photos has 36 images" in said
    assert "To check" not in said


def test_an_unlabelled_test_folder_is_no_split(init):
    said = init([*by_class(12, "train/{label}/{number}.png"), "test/1.png"])
    assert config()["split"]["method"] == "random"
    assert "1 image has no label" in said
    assert "are split anew" in said


def test_subfolders_are_subjects(init):
    said = init(by_class(10, "{label}/p{number}/a.png") + by_class(10, "{label}/p{number}/b.png"))
    assert "one name in two classes" in said
    assert config()["split"]["group"] == "folder"


@pytest.mark.parametrize(
    ("patterns", "question"),
    [
        (["{label}/p{number}_a.png"], "names start alike, as with 'p0'"),
        (["{label}/a/{number}.png", "{label}/b/{number}.png"], "subfolders, such as 'a', subjects"),
        (["train/{label}/{number}/a.png", "test/{label}/{number}/a.png"], "has some in two"),
    ],
)
def test_it_asks_about_what_may_be_subjects(init, patterns, question):
    assert question in init([name for pattern in patterns for name in by_class(10, pattern)])
    assert "group" not in config()["split"]


def test_a_study_can_t_lie_among_its_images(heldout):
    write_images(Path(), by_class(2))
    assert "would lie among the images" in heldout("init .", status=1)


def test_a_table_needs_its_target(heldout, table):
    table.to_csv("t.csv", index=False)
    assert "to predict, with --target" in heldout("init t.csv", status=1)


def test_paths_and_text_are_recognised_and_are_no_id(heldout, table):
    table.to_csv("t.csv", index=False)
    said, data = heldout("init t.csv --target outcome --effort quick"), config()["data"]
    assert (data["images"], data["text"]) == (["scan"], ["key"])
    assert not data.keys() & {"id", "exclude"}
    assert "such as a discharge note" in said


def test_flags_take_the_place_of_the_guess(heldout, table):
    table.to_csv("t.csv", index=False)
    heldout("init t.csv --target outcome --effort quick --text Scan --images ''")
    assert config()["data"].items() >= {"text": ["scan"], "images": []}.items()


def test_names_of_absent_images_stay_an_ordinary_column(heldout, table):
    table.assign(scan="lost/" + table["scan"]).to_csv("t.csv", index=False)
    assert "but none is found" in heldout("init t.csv --target outcome --effort quick")
    assert "images" not in config()["data"]


def test_a_dataframe_s_paths_hold_in_the_study_s_folder(table, tmp_path):
    create("study", table, "outcome", effort="quick")
    assert config("study")["data"]["images"] == ["scan"]
    assert pd.read_parquet("study/table.parquet")["scan"][0] == str(tmp_path / "scans/0.png")


def test_create_takes_a_folder(heldout):
    create("study", write_images(Path("study/photos"), by_class(12)), effort="quick")
    assert config("study")["data"].items() >= {"path": "photos", "target": "label"}.items()

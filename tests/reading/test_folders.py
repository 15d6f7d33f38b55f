from pathlib import Path

import pytest

from heldout.config.data import Dialect
from heldout.errors import HeldoutError
from heldout.reading.new_rows import read_external, read_new_rows
from tests.support.images import by_class, write_images

KEYS = {"target": "label", "id": "file", "images": ["image"], "positive": "cat"}


@pytest.fixture
def read_folder(read):
    def read_folder(names, **keys):
        Path("photos").mkdir(exist_ok=True)
        return read(path=str(write_images(Path("photos"), names)), **KEYS | keys)

    return read_folder


def test_folders_give_the_partition_the_class_and_the_subject(read_folder):
    samples = read_folder(["Train/cat/p1/x/a.png", "Train/dog/p1/a.JPG", "TESTING/dog/b.tiff"])
    assert samples.table.select(["sample_id", "partition", "label", "folder"]).to_pydict() == {
        "sample_id": ["TESTING/dog/b.tiff", "Train/cat/p1/x/a.png", "Train/dog/p1/a.JPG"],
        "partition": ["TESTING", "Train", "Train"],
        "label": ["dog", "cat", "dog"],
        "folder": ["TESTING/dog/b.tiff", "p1", "p1"],
    }
    assert samples.schema.inputs == ["image"]


def test_a_class_may_be_called_train(read_folder):
    assert read_folder(["cat/1.png", "train/1.png"]).schema.task.classes == ("train", "cat")


def test_stray_files_and_links_back_are_skipped(read_folder):
    folder = write_images(Path("photos"), ["__MACOSX/cat/1.png", "cat/.ipynb_checkpoints/1.png"])
    for name in (".DS_Store", "README.txt", "cat/Thumbs.db", "cat/._0.png"):
        (folder / name).write_text("stray")
    (folder / "cat/back").symlink_to(folder.absolute())
    assert read_folder(by_class(2)).ids.to_pylist() == by_class(2)


@pytest.mark.parametrize("name", ["x.HEIC", "x.dcm", "x.gif", "x.nii.gz"])
def test_an_image_of_another_kind_is_named(read_folder, name):
    (write_images(Path("photos"), by_class(1)) / "cat" / name).write_text("other")
    with pytest.raises(HeldoutError, match=f"cat/{name}' is damaged, or is no JPEG"):
        read_folder([])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "holds no JPEG"),
        (["all/cat/1.png", "all/dog/1.png"], "only one class, 'all'"),
        (["1.png", "2.png"], "2 images outside any class's folder.*give a table"),
        ([*by_class(1), "1.png"], r"1 image outside any class's folder \('1.png'\)"),
        ([*by_class(1, "train/{label}/1.png"), "train/1.png"], r"outside .* \('train/1.png'\)"),
        (["seg_train/cat/1.png", "seg_test/cat/1.png"], "look like a split"),
        (["train/cat/1.png", "test/cat/1.png", "more/1.png"], "Rename or move 'more'"),
    ],
)
def test_a_wrong_layout_is_explained(read_folder, names, message):
    with pytest.raises(HeldoutError, match=message):
        read_folder(names)


@pytest.mark.parametrize("keys", [{"images": []}, {"target": "y"}])
def test_a_config_is_told_the_keys(read_folder, keys):
    with pytest.raises(HeldoutError, match=r"set `target: label`, `images: \[image\]`"):
        read_folder(by_class(1), **keys)


def test_an_external_folder_may_reuse_the_study_s_file_names(read_folder):
    study, other = read_folder(by_class(1)), write_images(Path("other"), ["cat/0.png"], seed=9)
    (row,) = read_external(other, Dialect(), study).table.to_pylist()
    assert (row["sample_id"], row["label"]) == ("other/cat/0.png", "cat")
    assert read_new_rows(other, Dialect(), study).table["sample_id"].to_pylist() == ["cat/0.png"]


def test_a_folder_is_too_little_for_a_study_with_other_columns(read):
    folder = write_images(Path("photos"), ["a.png", "b.png"])
    study = read("age,photo,y\n1,photos/a.png,0\n2,photos/b.png,1\n", images=["photo"])
    with pytest.raises(HeldoutError, match="needs the columns 'age', 'photo'"):
        read_new_rows(folder, Dialect(), study)

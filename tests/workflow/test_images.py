"""An image's bytes are among a study's inputs."""

import os
import shutil
from pathlib import Path

import pytest

import heldout
from heldout.errors import HeldoutError
from heldout.storage.files import sha256
from heldout.storage.image_files import names_digest
from heldout.study import receipts
from heldout.study.changes import Cause
from heldout.study.receipts import Receipt, Recipe, stamp_of
from heldout.study.study import Study as Judge
from tests.support.images import by_class, picture, write_images
from tests.support.studies import Study, patients

SAMPLES = "results/samples.parquet"


def replace_in_secret(path):
    """A BMP of the same size has as many bytes."""
    was = path.stat()
    picture(999).save(path)
    os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))
    assert path.stat().st_size == was.st_size


@pytest.fixture
def causes(tmp_path):
    """Put the reading of a folder on record. Return a function that gives what has changed."""
    names = [f"photos/{name}" for name in by_class(2, "{label}/{number}.bmp")]
    write_images(tmp_path, names)
    for name in names:  # So that an edit within the same tick of the clock shows too.
        while (tmp_path / name).stat().st_ctime_ns >= _now(tmp_path):
            pass
    (tmp_path / "results").mkdir()
    (tmp_path / SAMPLES).touch()
    Receipt(
        recipe=Recipe(stage="read", wildcards={}, settings={}, code="", libraries={}),
        inputs={"tables": ["photos"]},
        read={"photos": names_digest(tmp_path / "photos")},
        written={SAMPLES: sha256(tmp_path / SAMPLES)},
        listed=["photos"],
        images={n: f"{sha256(tmp_path / n)} {stamp_of(str(tmp_path / n))}" for n in names},
    ).save(Judge(tmp_path).layout.receipt("read"))
    return lambda: {
        its.text: its.cause for its in Judge(tmp_path).changes([SAMPLES]) if its.result == SAMPLES
    }


def _now(folder):
    (folder / "clock").touch()
    return (folder / "clock").stat().st_ctime_ns


def test_untouched_images_are_not_hashed_and_strays_change_nothing(causes, tmp_path, monkeypatch):
    hashed = []
    monkeypatch.setattr(receipts, "sha256", lambda path: hashed.append(path.name) or sha256(path))
    (tmp_path / "photos/cat/Thumbs.db").touch()
    (tmp_path / "photos/dog/1.bmp").touch()
    assert causes() == {}
    assert [name for name in hashed if name.endswith(".bmp")] == ["1.bmp"]


@pytest.mark.parametrize(
    ("edit", "text"),
    [
        (replace_in_secret, "photos/cat/0.bmp has changed"),
        (Path.unlink, "the list of images in photos has changed"),
        (
            lambda its: shutil.copy(its, its.with_stem("9")),
            "the list of images in photos has changed",
        ),
    ],
)
def test_an_edit_to_a_folder_stops_every_reader(causes, tmp_path, edit, text):
    edit(tmp_path / "photos/cat/0.bmp")
    assert causes()[text] == Cause.FILE


def test_a_copy_may_lack_the_images(causes, tmp_path):
    shutil.rmtree(tmp_path / "photos")
    assert set(causes().values()) == {Cause.ABSENT}


@pytest.mark.slow
def test_new_bytes_of_an_image_in_a_table_make_the_results_stale(tmp_path):
    names = [f"scans/{row}.bmp" for row in range(100)]
    table = patients(100).assign(scan=names)
    data = {"images": ["scan"], "external": {"later": "later.csv"}}
    study = Study.create(write_images(tmp_path / "study", names), table[:80], data=data)
    study.set(models={"line": {"kind": "glm"}}, train={}).write("later.csv", table[80:])
    study.run("final")
    assert not study.run("final").jobs
    assert len(study.predict("later.csv")) == 20

    shared = study.copy(tmp_path / "shared", "scans")
    assert "(with 79 more images) is not here" in shared.command("verify").output
    assert shared.command("verify").status == 0
    assert len(heldout.open(shared.folder).scores("test"))

    replace_in_secret(study / names[-1])
    stages = study.run("final").stages
    assert "read_external" in stages
    assert "read" not in stages
    replace_in_secret(study / names[0])
    for command in ("status", "verify"):
        assert "scans/0.bmp has changed" in " ".join(study.command(command).output.split())
    with pytest.raises(HeldoutError, match=r"stale: scans/0\.bmp has changed"):
        heldout.open(study.folder).scores()
    assert "read" in study.run().stages
    assert "scans/" not in (study / "test-ledger.jsonl").read_text()


@pytest.mark.slow
def test_a_folder_is_read_again_when_its_images_change(tmp_path):
    study, folder = Study(tmp_path), write_images(tmp_path / "photos", by_class(20))
    assert study.command("init", "photos", "--effort", "quick").status == 0
    assert study.run(SAMPLES).jobs == {"read"}
    (folder / "README.txt").touch()
    assert not study.run(SAMPLES).jobs
    write_images(folder, ["cat/new.png"], seed=99)
    assert study.run(SAMPLES).jobs == {"read"}
    assert "cat/new.png" in study.table("samples.parquet")["sample_id"].tolist()
    assert "holds results/" in study.set(data={"path": "."}).fail(SAMPLES).words

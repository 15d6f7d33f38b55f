import os
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from benchmarks import alike
from benchmarks.alike import codes_for, prose, reworded, stored
from heldout.reading.near_copies import image_hash

BLANK = None, None
SCRIPTS = {
    "Latin": {},
    "Cyrillic": {"letters": [*map(chr, range(0x430, 0x450))]},
    "Devanagari": {"letters": [*map(chr, range(0x915, 0x94C))]},
    "Chinese": {"letters": [*map(chr, range(0x4E00, 0x5000))], "words": 20, "longest": 3},
}


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def scenes():
    random = np.random.default_rng(1)
    return [alike.scene(random) for _ in range(30)]


@pytest.fixture(scope="module")
def hashed(scenes):
    return list(map(stored, scenes))


def sets_of(codes):
    sets = (np.flatnonzero(codes == code).tolist() for code in set(codes))
    return sorted(rows for rows in sets if len(rows) > 1)


@pytest.mark.parametrize("edit", alike.EDITS.values(), ids=alike.EDITS)
def test_an_edited_image_is_tied_to_its_original_alone(scenes, hashed, edit):
    codes = codes_for(images=[hashed + [stored(edit(its)) for its in scenes[:3]]])
    assert sets_of(codes) == [[0, 30], [1, 31], [2, 32]]


def test_several_copies_of_one_image_are_one_set(scenes, hashed):
    copies = [stored(edit(scenes[0])) for edit in alike.EDITS.values()]
    assert sets_of(codes_for(images=[hashed + copies])) == [[0, 30, 31, 32, 33, 34]]


def test_among_scans_only_the_copy_is_tied(random):
    scans = [alike.phantom(random) for _ in range(60)]
    scans.append(alike.resized(scans[7], 0.5))
    assert sets_of(codes_for(images=[list(map(stored, scans))])) == [[7, 60]]


def test_many_files_with_one_hash_are_alike_and_not_copies(hashed):
    forms = [(f"file {number}", hashed[0][1]) for number in range(200)]
    assert sets_of(codes_for(images=[[*forms, forms[3]]])) == [[3, 200]]


def test_blank_images_are_tied_by_their_bytes_and_blank_cells_never():
    black, grey = (Image.new("RGB", (40, 30), (level,) * 3) for level in (0, 90))
    assert image_hash(grey) is None
    images = [stored(black), stored(grey), BLANK, BLANK, stored(black)]
    assert sets_of(codes_for(images=[images])) == [[0, 4]]
    assert sets_of(codes_for(images=[[BLANK] * 3], text=[[None] * 3])) == []


def test_a_placeholder_ties_nothing_but_images_that_all_recur_do(hashed):
    assert sets_of(codes_for(images=[hashed + hashed[:1] * 60])) == []
    assert np.bincount(codes_for(images=[hashed * 60])).tolist() == [60] * 30


def test_any_image_of_a_row_ties_it_whichever_column_holds_the_copy(hashed):
    left, right = hashed[:4], [hashed[4], hashed[0], BLANK, BLANK]
    assert sets_of(codes_for(images=[left, right])) == [[0, 1]]


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_text_with_two_words_changed_is_tied_in_any_script(random, script):
    texts = [prose(random, **SCRIPTS[script]) for _ in range(20)]
    texts += [reworded(texts[0], random, 2), texts[1].upper().replace(" ", ", \n")]
    assert sets_of(codes_for(text=[texts])) == [[0, 20], [1, 21]]


@pytest.mark.parametrize(
    "text",
    [
        "Love it!",
        "Очень понравилось, спасибо большое!",
        "非常好, 很喜欢",
        "  ",
        None,
        "images/left_eye/2021/patient_000123/visit_2/fundus_photograph_0001.png",
        r"C:\Study data\Left eye\Patient 123\Second visit\Fundus photograph 1.png",
        "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    ],
)
def test_short_texts_paths_and_codes_tie_nothing(random, text):
    assert sets_of(codes_for(text=[[text, text, prose(random)]])) == []


def test_a_stock_text_ties_nothing(random):
    texts = [prose(random) for _ in range(30)]
    assert sets_of(codes_for(text=[texts + texts[:1] * 40 + texts[1:2]])) == [[1, 70]]


def test_among_reports_of_one_template_only_the_copy_is_tied(random):
    texts = [f"{its} {prose(random, 20)}" for its in alike.reports(random, 80)]
    assert sets_of(codes_for(text=[[*texts, reworded(texts[5], random, 3)]])) == [[5, 80]]
    assert np.bincount(codes_for(text=[alike.reports(random, 200, slots=4)])).max() <= 5


def test_a_rows_texts_are_compared_as_one(random):
    title, body = prose(random, 12), prose(random, 80)
    titles, bodies = [title, title, "Another"], [body, prose(random, 80), body]
    assert sets_of(codes_for(text=[titles, bodies])) == [[0, 2]]


def test_a_very_long_text_is_tied_to_its_copy(random):
    texts = [prose(random, 1000), prose(random, 1000)]
    assert sets_of(codes_for(text=[[*texts, reworded(texts[0], random, 20)]])) == [[0, 2]]


@pytest.mark.parametrize("seed", range(3))
def test_images_and_texts_link_rows_in_any_order(hashed, seed):
    random = np.random.default_rng(seed)
    pool = [prose(random, 20) for _ in range(60)]
    cells = pd.DataFrame({"image": random.choice(30, 25), "text": random.choice(60, 25)})
    linked = np.logical_or(*(np.equal.outer(its, its) for its in cells.to_numpy().T))
    expected = np.linalg.matrix_power(linked, len(cells))
    for order in (np.arange(25), random.permutation(25)):
        images, texts = cells.to_numpy()[order].T
        codes = codes_for(images=[[hashed[at] for at in images]], text=[[pool[at] for at in texts]])
        assert np.array_equal(np.equal.outer(codes, codes), expected[np.ix_(order, order)])


@pytest.mark.slow
@pytest.mark.skipif("HELDOUT_DATA" not in os.environ, reason="HELDOUT_DATA is not set")
def test_no_ant_or_bee_is_tied():
    with tarfile.open(Path(os.environ["HELDOUT_DATA"], "ants_bees.tar")) as archive:
        files = [archive.extractfile(its) for its in archive if its.name.endswith(".jpg")]
        images = [stored(Image.open(file).convert("RGB")) for file in files]
    assert len(set(codes_for(images=[images]))) == 398

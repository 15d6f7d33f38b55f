import hashlib
import io
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from heldout.config.data import Dialect
from heldout.core.schema import file_column, hash_column
from heldout.errors import HeldoutError
from heldout.reading import images
from heldout.reading.images import open_image
from heldout.reading.new_rows import read_external, read_new_rows, type_new_rows
from heldout.reading.tables import cells_of
from tests.support.images import picture, write_images

RAMP = np.linspace(0, 1, 256).reshape(16, 16)


def digest(name):
    return hashlib.sha256(Path(name).read_bytes()).hexdigest()


def opened(image, name="x.tif", **options):
    image.save(name, **options)
    found = open_image(name, digest(name))
    assert found.mode == "RGB"
    return np.asarray(found).astype(int)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *(("x.png", mode) for mode in ("RGB", "RGBA", "L", "LA", "P", "1")),
        *(("x.jpg", mode) for mode in ("RGB", "L", "CMYK")),
        *(("x.tif", mode) for mode in ("RGB", "RGBA", "CMYK", "P", "L")),
        ("x.bmp", "RGB"),
        ("x.webp", "RGB"),
    ],
)
def test_each_format_and_mode_keeps_the_picture(name, mode):
    image = picture(0, (96, 64)).convert(mode)
    assert np.abs(opened(image, name) - np.asarray(image.convert("RGB"))).mean() < 5


@pytest.mark.parametrize(
    ("name", "values", "shares"),
    [
        ("x.png", np.rint(RAMP * 65535).astype(np.uint16), RAMP),
        ("x.tif", np.rint(RAMP * 65535).astype(">u2"), RAMP),
        ("x.png", np.rint(RAMP * 4095).astype(np.uint16), RAMP),
        ("x.png", np.rint(RAMP * 255).astype(np.uint16), RAMP),
        ("x.png", np.rint(RAMP * 65535 / 5).astype(np.uint16), RAMP / 5),
        ("x.tif", (RAMP / 2).astype(np.float32), RAMP / 2),
        ("x.tif", np.rint(RAMP * 3000 - 1000).astype(np.int32), RAMP),
        ("x.tif", np.where(RAMP > 0, RAMP * 7e5, np.nan).astype(np.float32), RAMP),
        ("x.tif", np.full((16, 16), np.nan, np.float32), 0 * RAMP),
    ],
    ids=["16", "big-endian", "12", "8", "dark", "float", "negative", "gaps", "blank"],
)
def test_deep_images_are_scaled_and_never_clipped(name, values, shares):
    assert np.abs(opened(Image.fromarray(values), name) - 255 * shares[..., None]).max() <= 1


def test_what_is_transparent_lies_on_white():
    assert (opened(Image.new("RGBA", (2, 2), (0, 0, 0, 51)), "x.png") == 204).all()
    assert (opened(Image.new("P", (2, 2)), "x.png", transparency=0) == 255).all()


@pytest.mark.parametrize("name", ["x.jpg", "x.png", "x.tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, -1), (8, 1)])
def test_a_photo_is_turned_upright(name, orientation, turns):
    exif, image = Image.Exif(), picture(1, (96, 64))
    exif[0x0112] = orientation
    assert np.abs(opened(image, name, exif=exif) - np.rot90(image, turns)).mean() < 5


def test_a_phone_s_second_picture_is_ignored_but_a_second_page_is_refused():
    photo = opened(picture(0), "x.jpg", format="MPO", save_all=True, append_images=[picture(1)])
    assert np.abs(photo - picture(0)).mean() < 15
    with pytest.raises(HeldoutError, match=r"x\.tif has several pages"):
        opened(picture(0), save_all=True, append_images=[picture(1)])


def test_other_bytes_are_refused():
    picture(0).save("x.png")
    with pytest.raises(HeldoutError, match=r"x\.png has changed since it was read"):
        open_image("x.png", "0" * 64)


def header_of(side):
    """Return a PNG that only claims its size, so that decoding it would fail."""
    picture(0).save(file := io.BytesIO(), "PNG")
    content = file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def test_every_unreadable_image_is_named_at_once(read, write):
    picture(0, (200, 200)).save("good.jpg")
    picture(0).save("moving.gif")
    write(Path("good.jpg").read_bytes()[:-400], "cut.jpg")
    write(b"", "empty.jpg")
    with Path("heavy.tif").open("wb") as file:
        file.truncate(images.MAX_BYTES + 1)
    problems = {
        "cut.jpg": "can't be opened (image file is truncated",
        "empty.jpg": "is empty",
        "lost.jpg": "is not there",
        "moving.gif": "is damaged, or is no JPEG",
        "heavy.tif": "is larger than 256 MiB",
        **{write(header_of(n), f"{n}.png"): "has more than 80," for n in (9000, 10**4, 10**5)},
    }
    rows = [f"{name},{at % 2}\n" for at, name in enumerate(["good.jpg", *problems])]
    with pytest.raises(HeldoutError, match="8 images in column 'photo'") as error:
        read("photo,y\n" + "".join(rows) + "unlabelled.jpg,\n", images=["photo"])
    assert all(f"'{name}' {problem}" in str(error.value) for name, problem in problems.items())


def test_blank_cells_backslashes_and_either_start(read, tmp_path):
    write_images(tmp_path, ["data/i/a.png", "data/i/b.png", "i/a.png", "far/c.png"])
    rows = "near,far,y\ni\\a.png,far/c.png,0\ni/b.png,,1\nNA,,1\n"
    table = read(rows, "data/t.csv", images=["near", "far"]).table
    assert table[file_column("near")].to_pylist() == ["data/i/a.png", "data/i/b.png", None]
    assert table["near"].to_pylist() == [digest("data/i/a.png"), digest("data/i/b.png"), None]
    assert table[file_column("far")].to_pylist() == ["far/c.png", None, None]
    Path("data/i/a.png").unlink()
    with pytest.raises(HeldoutError, match=r"'data/i/a\.png' is not there"):
        read(rows, "data/t.csv", images=["near"])


def test_each_partition_s_paths_start_at_its_own_file(read, write, tmp_path):
    write_images(tmp_path, names := ["test/1.png", "test/2.png", "train/1.png", "train/2.png"])
    path = {its: write("photo,y\n1.png,0\n2.png,1\n", f"{its}/t.csv") for its in ("train", "test")}
    table = read(path=path, images=["photo"]).table
    found = zip(table["partition (file)"].to_pylist(), table["photo"].to_pylist(), strict=True)
    assert sorted(found) == sorted((name.split("/")[0], digest(name)) for name in names)


def test_new_rows_get_the_study_s_columns(read, write, tmp_path):
    write_images(tmp_path, ["a.png", "b.png", "new/c.png"])
    study = read("photo,y\na.png,0\nb.png,1\n", images=["photo"])
    path, frame = Path(write("Photo,y\nc.png,1\n", "new/t.csv")), {"Photo": ["new/c.png"]}
    for table, file in (
        (read_external(path, Dialect(), study).table, "new/c.png"),
        (read_new_rows(path, Dialect(), study).table, tmp_path / "new/c.png"),
        (read_new_rows(path.parent, Dialect(), study).table, tmp_path / "new/c.png"),
        (
            type_new_rows(cells_of(pd.DataFrame(frame), Dialect()), Dialect(), study).table,
            tmp_path / "new/c.png",
        ),
    ):
        (row,) = table.to_pylist()
        assert (row["photo"], row[file_column("photo")]) == (digest("new/c.png"), str(file))
        assert hash_column("photo") in row


def test_an_image_is_decoded_once_however_often_it_is_read(read, tmp_path, monkeypatch):
    write_images(tmp_path, ["a.png", "b.png"])
    calls, decode = [], images._decoded
    monkeypatch.setattr(images, "_HASHES", {})
    monkeypatch.setattr(images, "_decoded", lambda *given: calls.append(1) or decode(*given))
    for _ in range(3):
        read("photo,y\na.png,0\nb.png,1\n", images=["photo"])
    assert len(calls) == 2

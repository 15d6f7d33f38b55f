"""A user's column never passes for one that heldout computes."""

import re

import pytest

from heldout.errors import HeldoutError
from tests.support.images import picture
from tests.support.samples import external_of, plain, samples_of

ROLES = {"text": ["review"], "images": ["photo"]}


@pytest.fixture
def columns(tmp_path):
    picture(0).save(tmp_path / "a.png")
    return plain(4, review="fine", photo=str(tmp_path / "a.png"))


@pytest.mark.parametrize(
    "name",
    [
        "photo (file)",
        "photo (perceptual hash)",
        "photo (embedding 12)",
        "(near copies)",
        "review (n-gram score)",
        "review (n-gram score for a)",
        "review (embedding 0)",
    ],
)
def test_a_clash_is_refused_by_name_in_the_table_and_in_an_external_set(columns, name):
    message = re.escape(f"has a column '{name}'")
    with pytest.raises(HeldoutError, match=message):
        samples_of(columns | {name: 1}, **ROLES)
    with pytest.raises(HeldoutError, match=message):
        external_of(columns | {name: 1}, samples_of(columns, **ROLES))


def test_such_names_are_free_beside_other_columns(columns):
    names = ["review (file)", "x (embedding 0)", "(scaffold)"]
    samples = samples_of(columns | dict.fromkeys(names, range(4)), **ROLES)
    assert set(samples.schema.features) == {"x", *names}

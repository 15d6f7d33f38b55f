import numpy as np
import pytest

from heldout.config.split import Split
from tests.support.samples import audit_of, findings_of, plain

BY_COLUMN = Split(method="column", column="p")
SUPPLIED = np.repeat(["train", "val", "test"], [1200, 400, 400])
IN_VALIDATION = SUPPLIED == "val"
NOISE = np.random.default_rng(3).normal(size=2000)
LEVEL = np.random.default_rng(3).integers(10, size=2000)


def audited(feature):
    return audit_of(plain(2000, p=SUPPLIED, f=feature), BY_COLUMN)


def words(codes):
    return [f"level {code}" for code in codes]


def test_unseen_categories_are_counted_and_named():
    (finding,) = audited(["blue", "blue", "red"] * 666 + ["teal", "teal"]).findings
    assert (finding.check, finding.count, finding.columns) == ("unseen_categories", 2, ["f"])
    assert "'teal'" in finding.examples


def test_a_blank_is_no_unseen_category():
    assert audited(["blue", "blue", "red"] * 666 + [None, None]).findings == []


@pytest.mark.parametrize(
    "feature",
    [
        pytest.param(NOISE + 2 * IN_VALIDATION, id="mean"),
        pytest.param(np.where(IN_VALIDATION, np.nan, NOISE), id="blanks"),
        pytest.param(words(np.where(IN_VALIDATION, 0, LEVEL)), id="one category"),
        pytest.param(words(LEVEL + 10 * IN_VALIDATION), id="many small categories"),
    ],
)
def test_a_strong_shift_is_a_warning(feature):
    (finding,) = findings_of(audited(feature), "shift")
    assert finding.columns == ["f"]


@pytest.mark.parametrize(
    "feature",
    [
        pytest.param(NOISE + 0.3 * IN_VALIDATION, id="mild"),
        pytest.param(NOISE + 5 * (SUPPLIED == "test"), id="test rows only"),
        pytest.param(words(np.random.default_rng(0).integers(500, size=2000)), id="many levels"),
        pytest.param(words(range(2000)), id="names"),
    ],
)
def test_chance_and_mild_differences_are_no_shift(feature):
    assert not findings_of(audited(feature), "shift")

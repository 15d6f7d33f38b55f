"""What `split.method: none` takes, and what it refuses."""

import pytest

from heldout.config.file import load_config
from heldout.config.stages import Opening
from heldout.errors import HeldoutError
from heldout.storage.layout import JobKey

RISK = {"kind": "column", "column": "risk"}
TWO = {"a": RISK, "b": {"kind": "column", "column": "other"}}


def config(**sections):
    data = {"path": "t.csv", "target": "y", "task": "binary"}
    return load_config(
        {"data": data, "split": {"method": "none"}, "models": {"a": RISK}} | sections
    )


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"models": {"a": {"kind": "glm"}}}, "it learns from training rows"),
        ({"models": {"a": RISK | {"as_is": False}}}, "needs training rows"),
        ({"models": {"a": RISK | {"reverse": True}}}, "needs training rows"),
        ({"models": TWO}, "one model gives the headline"),
        ({"select": {"threshold": "youden"}}, "the risk at which you would act"),
        ({"select": {"calibration": "platt"}}, "select.calibration is chosen on validation"),
        ({"select": {"conformal": 0.9}}, "select.conformal is chosen on validation"),
        ({"select": {"weights": "stacked"}}, "no models are averaged"),
        ({"evaluate": {"importance": True}}, "it trains none"),
        ({"split": {"method": "none", "folds": 5}}, "folds has no meaning"),
        ({"split": {"method": "none", "refit": True}}, "refit has no meaning"),
        ({"split": {}}, "set split.method to none"),
        ({"models": {"a": {"kind": "predictions", "validation": "v", "test": "t"}}}, "Remove it"),
        ({"split": {}, "models": {"a": {"kind": "predictions", "test": "t"}}}, "is required"),
    ],
)
def test_whatever_needs_other_rows_is_refused(sections, message):
    with pytest.raises(HeldoutError, match=message.replace(" ", r"\s+")):
        config(**sections)


def test_the_reference_is_the_headline_and_another_is_a_new_look():
    first, second = (config(models=TWO, evaluate={"reference": name}) for name in TWO)
    assert (second.in_the_ensemble, second.outside_the_ensemble) == (["b"], ["a"])
    assert Opening.for_job(first, JobKey()).deciding != Opening.for_job(second, JobKey()).deciding

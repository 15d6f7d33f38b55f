import numpy as np
import pytest

from tests.support.samples import plain, samples_of


def findings(name, cells, **keys):
    return samples_of(plain(len(cells), **{name: cells}), **keys).schema.findings


@pytest.mark.parametrize("frame", ["{}h 15m", "{}:10", "1{}/80", "20{} Q1", "Jan-{}", "PT{}M"])
def test_quantities_that_became_categories_are_named(frame):
    cells = [frame.format(n) for n in range(20, 30)] * 5
    (finding,) = findings("x", cells)
    assert (finding.check, finding.count) == ("quantities_as_categories", 10)
    assert repr(frame.format(25)) in finding.examples
    assert findings("x", cells, categorical="x") == []


@pytest.mark.parametrize("frame", ["{0}-{0}9", "[{0}-{0}9)", "{}th", "{}B", "V{}", "ward {}"])
def test_bands_ranks_and_codes_are_honest_categories(frame):
    assert findings("x", [frame.format(n) for n in range(20, 30)] * 5) == []


def test_amounts_that_were_declared_classes_stay_classes_with_a_warning():
    samples = samples_of(plain(y=[f"${n % 30}" for n in range(200)]), task="multiclass")
    assert len(samples.schema.task.classes) == 30
    assert [f.check for f in samples.schema.findings] == ["quantities_as_classes"]


@pytest.mark.parametrize("name", ["date", "Visit Date", "admitDate2", "startdate", "DOB"])
def test_serial_numbers_under_a_dates_name_are_named(name):
    (finding,) = findings(name, [44269, 44270, 44271.5])
    assert (finding.check, finding.columns) == ("dates_as_numbers", [name])
    assert "44270 is 2021-03-15" in finding.examples


def test_dates_without_marks_are_named():
    assert "20210315" in findings("date", [20210315, 20210316])[0].examples


@pytest.mark.parametrize(
    ("name", "first"),
    [("income", 44270), ("candidate", 44270), ("sales_to_date", 44270), ("date", 1990)],
)
def test_other_numbers_are_not_taken_for_dates(name, first):
    assert findings(name, first + np.arange(10)) == []

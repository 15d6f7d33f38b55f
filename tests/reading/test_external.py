from pathlib import Path

import pytest

from heldout.config.data import Dialect
from heldout.errors import HeldoutError
from heldout.features.preprocessing import Preprocessing
from heldout.reading.new_rows import read_external

STUDY = "id,dose,site,y\na,1.5,North,active\nb,2.5,7,inactive\nc,3.5,South,active\n"


@pytest.fixture
def external(read, write):
    def external(content, study=None):
        study = study or read(STUDY, id="id", positive="active")
        return read_external(Path(write(content, "later.csv")), Dialect(), study)

    return external


def test_an_external_set_takes_the_names_spellings_and_classes_of_the_study(external):
    samples = external("Y;SITE;extra;Dose;ID\nINACTIVE;north;1;0,5;q\nActive;West;2;NA;p\n")
    assert samples.ids.to_pylist() == ["p", "q"]
    assert samples.outcome.values.tolist() == [1, 0]
    assert samples.table["site"].to_pylist() == ["West", "North"]
    assert samples.table["dose"].to_pylist() == [None, 0.5]
    assert set(samples.schema.features) == {"dose", "site"}


def test_a_row_gets_the_same_inputs_alone_as_in_the_study(read, external):
    study = read(STUDY, id="id", positive="active")
    preprocessing = Preprocessing.fit(study)
    alone = preprocessing.transform(external("id,dose,site,y\nb,2.5,7,inactive\n").table)
    assert alone.tolist() == preprocessing.transform(study.table)[1:2].tolist()


def test_unlabelled_external_rows_are_counted(external):
    samples = external("id,dose,site,y\np,1,North,active\nq,2,North,\n")
    assert (len(samples), samples.schema.unlabelled) == (1, 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,dose,y\np,1,active\n", "data.external: later.csv has no column 'site'"),
        ("id,dose,site,y\np,high,7,active\n", "'dose', data row 1: 'high' is not a finite"),
        ("id,dose,site,y\np,1,7,1\n", "'1' is not one of the study's classes"),
        ("id,dose,site,y\np,1,7,\n", "later.csv has no labels"),
        ("id,dose,site,y\np,1,7,active\np,2,7,active\n", "1 duplicate ID"),
    ],
)
def test_an_external_set_that_does_not_fit_the_study_is_refused(external, content, message):
    with pytest.raises(HeldoutError, match=message):
        external(content)


def test_one_column_does_not_stand_in_for_two_features(read, external):
    with pytest.raises(HeldoutError, match="has the column 't' but not 'T'"):
        external("t,y\n1,0\n", read("t,T,y\n1,2,0\n3,4,1\n"))


@pytest.mark.parametrize("name", ["sample_id", "width (column)"])
def test_a_feature_named_like_our_own_columns_keeps_its_type(read, external, name):
    content = f"{name},y\n8,0\n9,1\n"
    assert external(content, read(content)) == read(content)


def test_groups_take_the_spelling_of_the_study(read, external):
    study = read("g,x,y\nP1,1,0\nP2,2,1\n", split={"group": "g"})
    assert external("g,x,y\np1,1,0\np3,1,1\n", study).table["g"].to_pylist() == ["P1", "p3"]


def test_the_time_column_is_optional(read, external):
    study = read("t,x,y\n1,1,0\n2,2,1\n", split={"column": "t", "column_is_time": True})
    assert external("t,x,y\n3,1,0\n", study).times.to_pylist() == [3]
    assert external("x,y\n1,0\n", study).times is None

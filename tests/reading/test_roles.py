import pytest

from heldout.errors import HeldoutError

TABLE = "Row ID,Patient,Part,Body Mass,age,Y\na,1,train,60,30,0\nb,2,test,70,40,1\n"


def test_columns_with_another_role_are_no_features(read):
    samples = read(TABLE, id="row_id", exclude="AGE", split={"group": "patient", "column": "part"})
    assert samples.schema.features == {"Body Mass": "numeric"}
    assert (samples.schema.targets, samples.schema.group) == (["Y"], "Patient")


def test_listed_features_are_the_only_ones_and_the_others_stay_text(read):
    samples = read(TABLE, features=["body_mass"])
    assert list(samples.schema.features) == ["Body Mass"]
    assert samples.table["age"].to_pylist() == ["30", "40"]


def test_a_group_listed_as_a_feature_is_a_name_not_a_quantity(read):
    samples = read(TABLE, features=["Patient"], split={"group": "Patient"})
    assert samples.schema.features == {"Patient": "categorical"}


def test_the_order_of_the_columns_does_not_order_the_features(read):
    assert list(read("b,y,a\n1,0,2\n3,1,4\n").schema.features) == ["a", "b"]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"target": "outcome"}, "data.target: table.csv has no column 'outcome'. Choose from"),
        ({"exclude": "agee"}, "data.exclude: .* no column 'agee'. Did you mean 'age'"),
        ({"categorical": "site"}, "data.categorical: .* no column 'site'"),
        ({"split": {"group": "patients"}}, "split.group: .* Did you mean 'Patient'"),
        ({"id": "y"}, "data.id is the target"),
        ({"features": ["age", "y"]}, "data.features lists 'Y', which is data.target"),
        ({"features": ["Row ID"], "id": "Row ID"}, "which is data.id"),
        ({"text": ["y"]}, "data.text is the target"),
    ],
)
def test_a_wrong_role_names_its_key(read, keys, message):
    with pytest.raises(HeldoutError, match=message):
        read(TABLE, **keys)


def test_names_that_differ_in_letter_case_must_be_spelled_exactly(read):
    content = "ph,PH,y\n1,2,0\n3,4,1\n"
    assert list(read(content, exclude="ph").schema.features) == ["PH"]
    with pytest.raises(HeldoutError, match="'pH' could be 'ph', 'PH'"):
        read(content, exclude="pH")

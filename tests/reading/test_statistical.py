from datetime import datetime
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from heldout.config.data import Dialect
from heldout.errors import HeldoutError
from heldout.reading.new_rows import read_external, read_new_rows

WRITERS = {"dta": pyreadstat.write_dta, "sav": pyreadstat.write_sav, "xpt": pyreadstat.write_xport}
SEX = {1: "Male", 2: "Female"}
PAIN = {1: "None at all", 5: "Worst"}


def save(name, x, labels=None, y=None, **options):
    frame = pd.DataFrame({"x": x, "y": y or [n % 2 for n in range(len(x))]})
    if labels:
        options["variable_value_labels"] = labels
    WRITERS[name[-3:]](frame, name, **options)
    return name


def values(samples, name="x"):
    return samples.table[name].to_pylist()


@pytest.fixture(params=["table.dta", "table.sav"])
def name(request):
    return request.param


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_reads_like_the_csv_of_the_same_table(read, suffix):
    frame = pd.DataFrame(
        {"id": [7, 8, 9], "dose": [0.5, None, 2], "city": ["Zürich", "", "Bern"], "y": [0, 1, 1]}
    )
    WRITERS[suffix](frame, f"table.{suffix}")
    assert read(path=f"table.{suffix}", id="id") == read(frame.to_csv(index=False), id="id")


def test_a_column_whose_values_all_have_labels_is_categorical(read, name):
    samples = read(path=save(name, [1, 2, None], {"x": SEX}))
    assert (values(samples), samples.schema.findings) == (["Male", "Female", None], [])


def test_a_partly_labelled_column_stays_numeric_with_a_warning(read, name):
    save(name, [34, 99, 51], {"x": {99: "Refused", 98: "Not asked"}})
    samples = read(path=name)
    assert values(samples) == [34, 99, 51]
    assert "99 is 'Refused'" in samples.schema.findings[0].examples

    samples = read(path=name, missing=[99])
    assert (values(samples), samples.schema.findings) == ([34, None, 51], [])
    assert values(read(path=name, categorical="x")) == ["34", "Refused", "51"]
    assert read(path=name, exclude="x").schema.findings == []


@pytest.mark.parametrize("missing", [9, "Refused"])
def test_a_missing_value_is_named_by_its_code_or_its_label(read, name, missing):
    save(name, [1, 9, 2], {"x": SEX | {9: "Refused"}})
    assert values(read(path=name, missing=[missing])) == ["Male", None, "Female"]


def test_codes_that_share_a_label_stay_apart(read, name):
    save(name, [1, 2, 3], {"x": {1: "Other", 2: "other", 3: "Lyon"}})
    assert values(read(path=name)) == ["Other (1)", "other (2)", "Lyon"]


def test_classes_are_labels_and_a_regression_target_is_numbers(read, name):
    save(name, [1, 2, 3], {"y": {1: "Died", 2: "Alive"}}, y=[1, 2, 2])
    assert read(path=name, positive="Died").outcome.values.tolist() == [1, 0, 0]
    assert read(path=name, task="regression").outcome.values.tolist() == [1, 2, 2]


def test_ids_and_times_are_read_by_their_codes(read, name):
    save(name, [1, 2], {"x": {1: "Spring", 2: "Autumn"}})
    assert read(path=name, id="x").ids.to_pylist() == ["1", "2"]
    assert values(read(path=name, split={"column": "x", "column_is_time": True})) == [1, 2]


def test_spss_user_missing_values_are_blank(read):
    ranges = {"x": [-1, {"lo": 97, "hi": 99}], "y": [9]}
    samples = read(path=save("t.sav", [34, -1, 98, 5], y=[0, 1, 0, 9], missing_ranges=ranges))
    assert (values(samples), samples.schema.unlabelled) == ([34, None, None], 1)


def test_stata_missing_codes_are_blank_even_with_a_label(read):
    labels = {"x": SEX | {"a": "Refused"}}
    save("t.dta", [1, "a", "z", 2], labels, missing_user_values={"x": ["a", "z"]})
    assert values(read(path="t.dta")) == ["Male", None, None, "Female"]


def test_a_missing_code_is_found_in_statas_single_precision(read):
    frame = pd.DataFrame({"x": pd.Series([-99.9, 2], dtype="float32"), "y": [0, 1]})
    frame.to_stata("t.dta", write_index=False)
    assert values(read(path="t.dta", missing=[-99.9])) == [None, 2]


@pytest.mark.parametrize("unit", ["tc", "td", "tw", "tm", "tq", "th"])
def test_stata_dates_are_those_that_pandas_reads(read, unit):
    when = pd.to_datetime(["2021-08-13 10:30", "1955-12-31 00:00", None])
    frame = pd.DataFrame({"x": when, "y": [0, 1, 0]})
    frame.to_stata("t.dta", convert_dates={"x": unit}, write_index=False)
    assert values(read(path="t.dta")) == [*pd.read_stata("t.dta")["x"][:2], None]


@pytest.mark.parametrize(
    ("name", "shown_as", "stored", "value"),
    [
        ("t.dta", "%tdDD/NN/CCYY", 366, datetime(1961, 1, 1)),
        ("t.dta", "%ty", 2021, 2021),
        ("t.sav", "EDATE10", 12_219_379_200, datetime(1970, 1, 1)),
        ("t.sav", "MOYR8", 12_219_379_200, datetime(1970, 1, 1)),
        ("t.sav", "DATETIME23.2", 12_219_379_261.5, datetime(1970, 1, 1, 0, 1, 1, 500_000)),
        ("t.sav", "TIME8", 90_000, 90_000),
        ("t.xpt", "DATE9.", -1, datetime(1959, 12, 31)),
        ("t.xpt", "MONYY7.", 366, datetime(1961, 1, 1)),
        ("t.xpt", "DATETIME20.", 3600, datetime(1960, 1, 1, 1)),
        ("t.xpt", "DTDATE9.", 86_400, datetime(1960, 1, 2)),
        ("t.xpt", "BEST12.", 366, 366),
    ],
)
def test_the_display_format_says_what_is_a_date(read, name, shown_as, stored, value):
    samples = read(path=save(name, [stored, None], variable_format={"x": shown_as}))
    assert (values(samples), samples.schema.findings) == ([value, None], [])


def test_a_labelled_code_among_dates_is_blank(read):
    save("t.dta", [366, -9], {"x": {-9: "Unknown"}}, variable_format={"x": "%td"})
    assert values(read(path="t.dta")) == [datetime(1961, 1, 1), None]


def test_a_sas_format_from_a_catalog_is_reported(read):
    (finding,) = read(path=save("t.xpt", [1, 2], variable_format={"x": "SEXF."})).schema.findings
    assert (finding.check, finding.columns) == ("sas_formats", ["x"])


@pytest.mark.parametrize(
    ("labels", "trained", "new", "expected"),
    [
        (PAIN, [1, 3, 5], [1, 5], [1, 5]),
        (SEX, [1, 2], [2, 7], ["Female", "7"]),
        ({1: "10", 2: "20"}, [1, 2], [2, 1], [20, 10]),
        ({1: "0,5", 2: "1,5"}, [1, 2], [2, 1], [1.5, 0.5]),
    ],
)
def test_other_rows_are_read_by_label_only_if_the_study_was(read, labels, trained, new, expected):
    labels = {"x": labels, "y": {0: "No", 1: "Yes"}}
    study = read(path=save("a.dta", trained, labels))
    path = Path(save("b.sav", new, labels))
    assert values(read_new_rows(path, Dialect(), study)) == expected
    external = read_external(path, Dialect(), study)
    assert (values(external), external.outcome.values.tolist()) == (expected, [0, 1])


def test_a_study_of_codes_reads_a_labelled_file_by_its_codes(read, name):
    study = read("x,y\n1,0\n2,1\n", categorical="x")
    path = Path(save(name, [2, 1], {"x": SEX, "y": {0: "Alive", 1: "Died"}}))
    external = read_external(path, Dialect(), study)
    assert (values(external), external.outcome.values.tolist()) == (["2", "1"], [0, 1])


def test_new_rows_with_codes_for_the_labels_of_the_study_are_refused(read, write, name):
    study = read(path=save(name, [1, 2], {"x": SEX}))
    with pytest.raises(HeldoutError, match="If the numbers are codes, export their labels"):
        read_new_rows(Path(write("x\n1\n2\n")), Dialect(), study)


def test_a_column_reads_alike_in_the_files_of_all_partitions(read, write):
    files = {"train": save("a.dta", [1, 3], {"x": PAIN}), "test": save("b.dta", [5], {"x": PAIN})}
    assert values(read(path=files)) == [5, 1, 3]
    train = save("a.dta", [1, 2], {"x": SEX})
    assert values(read(path={"train": train, "test": write("x,y\n2,0\n")})) == [2, 1, 2]
    by_label = read(path={"train": train, "test": write("x,y\nMale,0\n")})
    assert values(by_label) == ["Male", "Male", "Female"]


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_that_was_cut_off_is_refused(read, suffix):
    content = Path(save(f"t.{suffix}", list(range(500)))).read_bytes()
    with pytest.raises(HeldoutError, match=r"can't be read as a file from|was cut off"):
        read(content[:-1001], f"t.{suffix}")


@pytest.mark.parametrize("name", ["t.dta", "t.sav", "t.zsav", "t.sas7bdat"])
def test_another_file_under_such_a_name_is_refused(read, name):
    with pytest.raises(HeldoutError, match="can't be read as a file from S"):
        read("x,y\n1,0\n", name)


def test_a_compressed_spss_file_reads_like_the_plain_one(read):
    compressed, plain = save("t.zsav", [1.5, 2], compress=True), save("t.sav", [1.5, 2])
    assert read(path=compressed) == read(path=plain)


def transport_file(**members):
    parts = []
    for member, columns in members.items():
        pyreadstat.write_xport(
            pd.DataFrame(columns), "part.xpt", table_name=member, file_format_version=5
        )
        parts.append(Path("part.xpt").read_bytes()[240 if parts else 0 :])
    Path("table.xpt").write_bytes(b"".join(parts))
    return "table.xpt"


def test_a_transport_file_gives_the_data_set_with_the_target_or_the_one_that_is_named(read):
    people, visits = {"x": [5, 6, 7], "y": [0, 1, 1]}, {"visit": range(50), "dose": range(50)}
    for members in ({"DM": people, "AE": visits}, {"AE": visits, "DM": people}):
        assert values(read(path=transport_file(**members))) == [5, 6, 7]
    path = transport_file(DM=people, LATER=people | {"x": [1, 2, 3]})
    with pytest.raises(HeldoutError, match=r"the data sets 'DM', 'LATER'\. Set data\.sheet"):
        read(path=path)
    assert values(read(path=path, sheet="later")) == [1, 2, 3]


def test_a_label_that_reads_na_is_a_category(read, name):
    path = save(name, [1, 2, None], {"x": {1: "EU", 2: "NA"}})
    assert values(read(path=path)) == ["EU", "NA", None]
    assert values(read(path=path, missing={"x": ["NA"]})) == ["EU", None, None]


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("euc-jp", "東京"), ("mac_roman", "Zürich"), ("shift_jis", "東京"), ("euc_kr", "서울")],
)
def test_any_encoding_is_read_under_pythons_name_for_it(read, encoding, word):
    path, stand_in = (
        Path(save("table.xpt", ["Q" * len(word.encode(encoding)), "b"])),
        b"Q" * len(word.encode(encoding)),
    )
    path.write_bytes(path.read_bytes().replace(stand_in, word.encode(encoding)))
    assert values(read(path=path.name, encoding=encoding)) == [word, "b"]
    assert values(read(f"x,y\n{word},0\nb,1\n".encode(encoding), encoding=encoding)) == [word, "b"]


@pytest.mark.parametrize("suffix", WRITERS)
def test_a_file_brings_its_column_labels(read, suffix):
    path = save(f"table.{suffix}", [1.5, 2.5], column_labels={"x": " Dose  (mg)"})
    assert read(path=path).schema.column_labels == {"x": "Dose (mg)"}

from heldout.core.samples import load_samples

TABLE = "age,city,seen,note,y\n30,Lyon,2021-01-13,a,no\n,,,b,yes\n"


def test_the_chosen_types_are_stored_with_the_samples(read, tmp_path):
    samples = read(TABLE, exclude="note")
    samples.save(tmp_path / "samples.parquet", {})
    loaded = load_samples(tmp_path / "samples.parquet")
    assert loaded == samples
    assert loaded.schema.features == {"age": "numeric", "city": "categorical", "seen": "date"}


def test_ids_and_labels_come_with_any_choice_of_columns(read, tmp_path):
    read(TABLE).save(tmp_path / "samples.parquet", {})
    loaded = load_samples(tmp_path / "samples.parquet", ["note"])
    assert set(loaded.table.column_names) == {"sample_id", "y", "note"}

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from heldout.config.file import load_config
from tests.support.studies import patients


@pytest.fixture
def init(heldout):
    def run(table, flags):
        table.to_csv("t.csv", index=False)
        printed = heldout(f"init t.csv {flags}")
        path = Path("config.yaml")
        return load_config(yaml.safe_load(path.read_text()), [path]), printed

    return run


@pytest.mark.parametrize(
    ("target", "task", "positive"),
    [("outcome", "binary", "relapse"), ("grade", "multiclass", None), ("COST", "regression", None)],
)
def test_the_task_the_id_and_a_supplied_split_are_proposed(init, target, task, positive):
    table = patients().drop(columns=["outcome", "grade", "cost"]).join(patients()[target.lower()])
    table = table.drop(table.query("outcome == 'relapse'").index[:20]) if positive else table
    config, printed = init(table, f"--target {target}")
    data = config.data
    assert (data.target, data.task, data.positive, data.id) == (
        target.lower(),
        task,
        positive,
        "id",
    )
    assert (config.split.method, config.split.column) == ("column", "part")
    assert (config.split.count, config.split.inner_folds, config.split.refit) == (1, 5, False)
    assert f"data.task is '{task}'" in printed
    assert config.select.conformal == (None if positive else 0.9)
    assert "conformal: 0.9" in Path("config.yaml").read_text()


def test_a_group_a_date_an_identifier_and_a_leak_are_pointed_out(init):
    table = patients().drop(columns=["part", "grade"])
    table["patient"] = table.index // 4
    table["seen"] = pd.date_range("2020-01-13", periods=240)
    table["name"] = "n" + table["id"]
    config, printed = init(table, "--target outcome")
    assert config.data.exclude == ["name"]
    for hint in ("set split.group to 'patient'", "'seen' holds dates", "'cost' alone predicts"):
        assert hint in printed
    text = Path("config.yaml").read_text()
    assert all(line in text for line in ("# group: patient #", "# column: seen", "away: [cost]"))


def test_a_column_that_leaks_in_two_ways_is_listed_once(init):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"most": random.normal(0, 10, 400), "rest": random.normal(size=400)})
    _, printed = init(table.assign(total=table["most"] + table["rest"]), "--target total")
    assert "'most' alone predicts" in printed
    assert "A linear mix of" in printed
    assert "# exclude: [most, rest] #" in Path("config.yaml").read_text()


def test_flags_take_the_place_of_each_guess(init):
    flags = "--positive well --id '' --exclude id cost --group site --time a --task binary"
    config, _ = init(patients(), f"--target outcome {flags}")
    assert (config.data.positive, config.data.id, config.data.exclude) == (
        "well",
        None,
        ["cost", "id"],
    )
    assert (config.split.method, config.split.column, config.split.group) == ("time", "a", "site")


@pytest.mark.parametrize("word", ["on", "010", "1e3", "a: #b", "{x}", "ü\"'", "null!"])
def test_names_and_classes_stay_text_in_the_config(init, word):
    table = pd.DataFrame({word: [word, "other", "other"] * 20, "x": [n / 7 for n in range(60)]})
    config, _ = init(table, "--target '" + word.replace("'", "'\\''") + "'")
    assert (config.data.target, config.data.positive) == (word, word)


def test_molecules_get_a_scaffold_split(init):
    rings = [f"{'C' * tail}C1{'C' * size}1" for size in range(2, 32) for tail in range(2)]
    table = pd.DataFrame({"SMILES": [*rings, "no molecule"], "y": np.arange(61) % 2})
    config, printed = init(table, "--target y")
    assert (config.data.smiles, config.split.method) == ("SMILES", "scaffold")
    assert (config.data.invalid_smiles, config.split.folds) == ("drop", 5)
    assert "RDKit can't parse 1 row" in printed
    assert "The run will stop" not in printed


def test_a_reading_key_goes_into_the_config(heldout):
    patients().assign(site="Zürich").to_csv("t.csv", index=False, encoding="cp1252")
    assert "--read KEY=VALUE" in heldout("init t.csv --target outcome", status=1)
    assert not Path("config.yaml").exists()
    heldout("init t.csv --target outcome --read encoding=cp1252")
    assert yaml.safe_load(Path("config.yaml").read_text())["data"]["encoding"] == "cp1252"


def test_a_cell_that_will_stop_the_run_is_named(init):
    table = patients().astype({"a": object})
    table.loc[4, "a"] = "pending"
    assert "data row 5: 'pending'" in init(table, "--target outcome")[1]


@pytest.mark.parametrize("name", ["config.yaml", "Snakefile", "profiles/default/config.yaml"])
def test_nothing_is_overwritten(heldout, name):
    patients().to_csv("t.csv", index=False)
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text("mine")
    assert name in heldout("init t.csv --target outcome", status=1)
    assert {str(path) for path in Path().rglob("*") if path.is_file()} == {"t.csv", name}
    assert Path(name).read_text() == "mine"

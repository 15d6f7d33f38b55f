import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from heldout.audit.splits import audit_split
from heldout.config.file import load_config
from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.init.costs import Shape, as_a_range
from heldout.init.presets import unchecked_preset
from heldout.reading.samples import read_samples
from heldout.splits.feasibility import make_feasible_split
from heldout.storage.layout import REFIT
from tests.support.samples import plain, samples_of
from tests.support.studies import ROOT, Study, patients

EFFORTS = ["quick", "standard", "thorough"]
STOP = "The run will stop"


@pytest.fixture
def init(heldout):
    def run(columns, flags=""):
        pd.DataFrame(columns).to_csv("t.csv", index=False)
        printed = heldout(f"init t.csv --target y {flags}")
        return load_config(yaml.safe_load(Path("config.yaml").read_text())), printed

    return run


def stops(config):
    """Say whether making or auditing any of a study's splits ends in an error."""
    split = config.split
    samples = read_samples(config.data, split.columns)
    try:
        audits = [
            audit_split(samples, make_feasible_split(samples, split, number), split, number)
            for number in [*range(split.count), *[REFIT] * split.refit]
        ]
    except HeldoutError:
        return True
    return any(finding.level == "error" for audit in audits for finding in audit.findings)


@pytest.mark.parametrize("rows", [100, 299, 300, 1999, 2000, 20_000, 20_001])
def test_the_design_is_the_manuals_with_at_most_its_repeats(rows):
    text = (ROOT / "docs/splits.md").read_text()
    designs = [yaml.safe_load(found) for found in re.findall(r"\| `(\{.*?\})`", text)]
    expected = designs[np.searchsorted([300, 2000, 20_001], rows, side="right")]
    design = dict(unchecked_preset("standard", Shape(rows, 10, rows), "random").design)
    assert 1 <= design.pop("repeats", 1) <= expected.pop("repeats", 1)
    assert design == expected


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("method", ["random", "time", "scaffold", "column"])
def test_every_size_gets_a_valid_config(effort, method):
    data = {"path": "t.csv", "target": "y", "task": "regression", "smiles": "s"}
    split = {"method": method} | ({"column": "c"} if method in ("time", "column") else {})
    for rows, columns in [(30, 1), (1000, 5000), (50_000, 20), (10**7, 300)]:
        preset = unchecked_preset(effort, Shape(rows, columns, rows), method)
        keys = {"split": split | preset.design, "models": preset.models, "train": preset.train}
        assert load_config({"data": data, **keys}).split.refit == ("folds" in preset.design)


def test_more_effort_adds_models_and_time():
    quick, standard, thorough = (
        unchecked_preset(effort, Shape(1000, 20, 1000), "random") for effort in EFFORTS
    )
    assert quick.models.keys() < standard.models.keys() < thorough.models.keys()
    assert quick.seconds < standard.seconds < thorough.seconds


def test_groups_and_a_rare_outcome_count_for_less_than_the_rows():
    row, grouped = np.arange(600), Split(group="g")
    assert Shape.of(samples_of(plain(600)), Split()).evidence == 600
    assert Shape.of(samples_of(plain(600, y=1 * (row < 12))), Split()).evidence == 120
    assert Shape.of(samples_of(plain(600, g=row // 20), grouped), grouped).evidence == 30


@pytest.mark.parametrize(
    ("columns", "flags", "folds"),
    [
        ({"y": 1 * (np.arange(200) < 4)}, "", (4, 3)),
        ({"y": 1 * (np.arange(200) < 3)}, "", (3, 2)),
        ({"g": np.arange(200) // 50}, "--group g", (4, 3)),
    ],
    ids=["4 events", "3 events", "4 groups"],
)
def test_few_events_or_groups_get_the_most_folds_that_they_fill(init, columns, flags, folds):
    config, printed = init(plain(**columns), f"{flags} --effort standard")
    assert (config.split.folds, config.split.inner_folds) == folds
    assert "a fold would be empty or lack a class" in printed


@pytest.mark.parametrize("seed", range(18))
def test_a_config_stops_only_if_init_said_so(init, seed):
    random = np.random.default_rng(seed)
    rows, classes = int(random.integers(12, 70)), int(random.integers(2, 4))
    labels = random.choice(classes, rows, p=random.dirichlet([2] * classes))
    labels[:classes] = range(classes)
    columns = plain(rows, y=labels, u=random.integers(0, random.integers(3, 20), rows))
    flags = ["", "--group u", "--time u"][seed % 3]
    config, printed = init(columns, f"{flags} --effort quick")
    assert stops(config) == (STOP in printed)


@pytest.mark.parametrize(
    ("cpu", "expected"),
    [(20, "15 to 30 seconds"), (200, "1 to 4 minutes"), (72_000, "5 to 20 hours")],
)
def test_the_cost_is_a_range_in_a_fitting_unit(cpu, expected):
    assert as_a_range(cpu) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("effort", "target"), [("quick", "grade"), ("standard", "outcome"), ("thorough", "cost")]
)
def test_what_init_writes_runs(heldout, tmp_path, effort, target):
    patients()[["id", "a", "b", "colour", "part", target]].to_csv("t.csv", index=False)
    heldout(f"init t.csv --target {target} --effort {effort}")
    study = Study(tmp_path)
    study.run("final")
    assert sum(study.json("split-0/selection.json")["weights"].values()) == pytest.approx(1)
    assert "predictions were stacked" in (tmp_path / "results/test/report.html").read_text()
    assert "Verified" in heldout("verify")


@pytest.mark.parametrize("effort", EFFORTS)
def test_importance_is_on_where_it_is_affordable(init, effort):
    usual, wide = (unchecked_preset(effort, Shape(1000, n, 1000), "random") for n in (20, 2000))
    assert (usual.importance, wide.importance) == (True, False)
    assert init(plain(), f"--effort {effort}")[0].evaluate.importance


@pytest.mark.parametrize(
    ("y", "name"), [([0, 1] * 100, "logistic"), (np.arange(200) / 7, "linear")]
)
def test_models_are_named_for_their_method(init, y, name):
    config, _ = init({"x": np.random.default_rng(0).normal(size=200), "y": y})
    assert (config.models[name].kind, config.models["mlp"].kind) == ("glm", "mlp")

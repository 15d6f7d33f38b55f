"""What is made to be passed on names nobody."""

import base64
import html
import io
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import heldout
from heldout.errors import HeldoutError
from tests.support.studies import Study

pytestmark = pytest.mark.slow

ROWS = 300
NEIGHBOURS = {"kind": "sklearn", "estimator": "sklearn.neighbors.KNeighborsClassifier"}


def people(seed=0):
    """Some have a job of their own, some differ only in their outcome, and one date is wrong."""
    random = np.random.default_rng(seed)
    days = random.choice(60 * 365, ROWS, replace=False)
    table = pd.DataFrame(
        {
            "mrn": [f"MRN{number}" for number in random.choice(10**7, ROWS, replace=False) + 10**7],
            "name": [f"Ann Quill-{seed}{row:03}, seen at home" for row in range(ROWS)],
            "born": (np.datetime64("1935-03-17") + days).astype(str),
            "job": random.choice(["clerk", "nurse", "farmer"], ROWS).astype(object),
            "sex": random.choice(["f", "m"], ROWS),
            "dose": random.normal(size=ROWS).round(2),
        }
    )
    risk = table["dose"] - days / 4000 + 2 + 2 * (table["job"] == "farmer")
    table["ill"] = (risk + random.logistic(size=ROWS) > 0).astype(int)
    table.loc[:19, "job"] = [f"astronaut {seed}{letter}" for letter in "abcdefghijklmnopqrst"]
    table.loc[20, "job"] = f"ASTRONAUT {seed}A"
    twins = ["born", "job", "sex", "dose"]
    for first in range(30, 40, 2):
        table.loc[first + 1, twins] = table.loc[first, twins]
        table.loc[first + 1, "ill"] = 1 - table.loc[first, "ill"]
    table.loc[50, "born"] = "1066-10-14"
    return table


@pytest.fixture(scope="module", params=["mrn", "name"])
def study(request, made_once):
    """As `init` writes it, with record numbers as IDs and one split, or with text and folds."""
    other = {"mrn": "name", "name": "mrn"}[request.param]

    def build(folder):
        study = Study(folder)
        folder.mkdir()
        study.write("people.csv", people().drop(columns=other))
        study.write("later.csv", people(1).drop(columns=other))
        run = study.command("init", "people.csv", "--target", "ill", "--effort", "quick")
        assert run.status == 0, run.output
        assert study.config["data"]["id"] == request.param
        study.set(split=dict.fromkeys(["folds", "inner_folds", "repeats", "refit"]))
        if request.param == "mrn":
            study.set(data={"external": {"later": "later.csv"}})
        else:
            study.set(split={"folds": 2})
        study.set(
            evaluate={
                "slices": ["job", "born", "sex", request.param],
                "importance": True,
                "bootstrap": 50,
            },
            select={"conformal": 0.9, "weights": "equal"},
        ).run("final")
        study.run("final", "--report", "gathered.zip")
        heldout.open(folder).export(folder / "model")
        assert study.command("compare", ".", "--output", "compared").status == 0

    return made_once(f"people-{request.param}", build)


def unpacked(content):
    """Yield a file's text, and that of each file that is zipped or embedded in it."""
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield from unpacked(archive.read(name))
        return
    yield html.unescape(content.decode(errors="ignore"))
    for embedded in re.findall(rb"base64,([\w+/]{8,}=*)", content):
        yield from unpacked(base64.b64decode(embedded + b"=="))


def secrets_in(paths):
    both = pd.concat([people(), people(1)])
    secrets = {*both["mrn"], *both["born"], "Quill", "astronaut", "ASTRONAUT"}
    pattern = re.compile("|".join(secrets))
    assert paths
    return {
        str(path): found
        for path in paths
        if (found := {s for text in unpacked(path.read_bytes()) for s in pattern.findall(text)})
    }


def files(study, *patterns):
    matches = [list(filter(lambda p: p.is_file(), study.folder.glob(its))) for its in patterns]
    assert all(matches)
    return [path for paths in matches for path in paths]


def test_no_page_figure_summary_or_card_names_anybody(study):
    reports = ("report.*", "figures/*", "summary.*", "importance.csv")
    patterns = (f"results/**/{name}" for name in reports)
    assert secrets_in(files(study, *patterns, "gathered.zip", "compared/*", "model/*")) == {}


def test_the_exports_fits_name_nobody(study):
    assert secrets_in(files(study, "model/fits/**/*")) == {}


def test_the_study_itself_still_says_who(study):
    column = study.config["data"]["id"]
    truth = people().set_index(column)["ill"]
    errors = pd.read_csv(study / "results/test/errors.csv")
    folds = [pd.read_parquet(its) for its in files(study, "results/split-*/test/ensemble.parquet")]
    risks = pd.concat(folds).set_index("sample_id")["probability"]
    misses = (truth[risks.index] - risks).abs().sort_values(ascending=False)
    assert errors["sample_id"].tolist()[:3] == misses.index[:3].tolist()
    assert errors["label"].tolist() == truth[errors["sample_id"]].tolist()

    findings = {its["check"]: its for its in study.json("audit.json")["findings"]}
    assert set(findings["conflicting_labels"]["ids"]) <= set(truth.index[30:40])
    assert "astronaut" in findings["unseen_categories"]["examples"]
    assert "1066-10-14" in findings["missing_code"]["examples"]


def test_neighbours_are_exported_only_with_the_flag(tmp_path):
    study = Study.create(tmp_path, models={"near": NEIGHBOURS})
    study.run()
    refused = study.command("export", "--output", "model")
    assert refused.status != 0
    assert "--allow-training-rows" in refused.output
    assert not (study / "model").exists()
    assert study.command("export", "--output", "model", "--allow-training-rows").status == 0
    assert "This export holds training rows" in (study / "model/model-card.md").read_text()
    with pytest.raises(HeldoutError, match="allow_training_rows=True"):
        heldout.open(tmp_path).export(tmp_path / "again")
    assert heldout.open(tmp_path).export(tmp_path / "again", allow_training_rows=True).is_dir()

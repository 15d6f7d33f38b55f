import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics as reference

from heldout.core.predictions import Predictions, save_predictions
from heldout.core.task import task_for

BOTH = "ensemble --predictions a.csv b.csv --output out.csv"
SCORED = "--labels labels.csv --report report.json"
A = "sample_id,probability\ns1,0.9\ns2,0.4\ns3,0.2\n"


def write(**files):
    for name, text in files.items():
        Path(f"{name}.csv").write_text(text)


def report():
    return json.loads(Path("report.json").read_text()) | {"provenance": None}


def ours(name, kind, classes, values):
    predictions = Predictions(task_for(kind, classes=classes), np.array(values))
    save_predictions(Path(name), pa.chunked_array([["s1", "s2"]]), predictions, {})


def test_rows_are_joined_by_id_as_text(heldout):
    write(
        a="sample_id,probability\n007,0.75\n7,0.5\nNA,0\n",
        b="Sample ID;Probability\nNA;1\n7;0,25\n007;0,25\n",
    )
    heldout(f"{BOTH} --weights 3 1")
    rows = [line.split(",")[:2] for line in Path("out.csv").read_text().split()[1:]]
    assert [(name, float(p)) for name, p in rows] == [
        ("007", pytest.approx(0.625)),
        ("7", pytest.approx(0.4375)),
        ("NA", pytest.approx(0.25)),
    ]


def test_scores_match_scikit_learn_and_no_order_of_rows_changes_a_number(heldout):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"key": range(200), "y": random.choice(["ill", "well"], 200)})
    table["ward"] = random.integers(40, size=200)
    for name in "pq":
        table[name] = (0.3 * (table["y"] == "ill") + 0.7 * random.random(200)).round(1)
    reports = []
    for seed in range(2):
        table.sample(frac=1, random_state=seed)[["key", "p"]].to_csv("a.csv", index=False)
        table.sample(frac=1, random_state=seed + 2).set_index("key")[["q"]].to_parquet("b.parquet")
        table.sample(frac=1, random_state=seed + 4).to_csv("labels.csv")
        printed = heldout(
            f"ensemble --predictions a.csv b.parquet --output out.parquet {SCORED} --id-column key "
            "--value-column p q --label-column y --group-column ward --positive ill "
            "--threshold 0.42"
        )
        reports.append(report())

    assert reports[0] == reports[1]
    truth, mean = table["y"] == "ill", (table["p"] + table["q"]) / 2
    scores = reports[0]["ensemble"]["metrics"]
    assert scores["roc_auc"] == pytest.approx(reference.roc_auc_score(truth, mean), abs=1e-9)
    assert scores["f1"] == pytest.approx(reference.f1_score(truth, mean >= 0.42), abs=1e-9)
    assert reports[0]["uncertainty"]["units"] == table["ward"].nunique()
    assert list(reports[0]["models"]["a"]["members"]) == ["seed-0"]
    assert f"{scores['roc_auc']:.3f}" in printed


def test_log_odds_rank_probabilities_that_round_to_one(heldout):
    rows = "sample_id,probability,log_odds\n1,1,40\n2,1,41\n3,1,42\n4,1,inf\n"
    write(a=rows, b=rows, labels="sample_id,label\n1,0\n2,0\n3,1\n4,1\n")
    heldout(f"{BOTH} {SCORED}")
    assert report()["ensemble"]["metrics"]["roc_auc"] == 1


def test_class_columns_go_by_name(heldout):
    write(
        a="sample_id,p_low,p_high\n1,.9,.1\n2,.2,.8\n",
        b="sample_id,p_High,p_Low\n1,.1,.9\n2,.8,.2\n",
        labels="sample_id,label\n1,low\n2,HIGH\n",
    )
    heldout(f"{BOTH} {SCORED} --task multiclass --value-column p")
    assert report()["ensemble"]["metrics"]["log_loss"] == pytest.approx(0.1643, abs=1e-4)


def test_regression(heldout):
    write(
        a="sample_id,prediction\n1,10\n2,20\n",
        b="sample_id,prediction\n2,40\n1,-10\n",
        labels="sample_id,label\n1,3\n2,34\n",
    )
    heldout(f"{BOTH} {SCORED}")
    assert report()["ensemble"]["metrics"]["mae"] == 3.5


@pytest.mark.parametrize(
    ("label", "flag", "cell"), [(0, "", "tn"), ("ok", "--positive ill", "tn"), (1, "", "fn")]
)
def test_labels_of_one_class_give_no_auc(heldout, label, flag, cell):
    write(a=A, b=A, labels=f"sample_id,label\ns1,{label}\ns2,{label}\ns3,{label}\n")
    heldout(f"{BOTH} {SCORED} {flag}")
    assert report()["ensemble"]["metrics"]["roc_auc"] is None
    assert report()["ensemble"]["confusion"][cell] == 2
    assert "one class" in report()["undefined"]["roc_auc"]


def test_a_studys_files_give_its_scores(heldout, finished_once):
    table = pd.read_csv(finished_once / "table.csv")
    tested = finished_once.table("split-0/test/ensemble.parquet")["sample_id"]
    table[table["id"].isin(tested)].rename(columns={"id": "sample_id"}).to_csv("labels.csv")
    files = " ".join(
        map(str, (finished_once / "results/split-0/test/predictions").rglob("*.parquet"))
    )
    heldout(f"ensemble --predictions {files} --output o.csv {SCORED} --label-column outcome")
    expected = finished_once.metrics("test")["ensemble"]["metrics"]
    assert report()["ensemble"]["metrics"] == pytest.approx(expected)


def test_an_id_that_a_spreadsheet_would_run_stays_text(heldout):
    write(a="sample_id,probability\n=1+1,0.5\n-7,0.5\n")
    assert "In 1 row" in heldout("ensemble --predictions a.csv --output out.csv")
    assert pd.read_csv("out.csv")["sample_id"].tolist() == ["-7", "'=1+1"]


def test_the_installed_command_imports_no_torch(heldout):
    write(a=A, b=A, labels="sample_id,label\ns1,1\ns2,0\ns3,1\n")
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("heldout")]
    done = subprocess.run([*command, *f"{BOTH} {SCORED}".split()], capture_output=True, text=True)
    assert report()["samples"] == 3
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "sklearn", "snakemake"}


ERRORS = {
    "missing and extra": (
        {"b": A.replace("s3", "s9")},
        "",
        "b.csv does not match a.csv: 1 ID is missing ('s3') and 1 ID is extra ('s9')",
    ),
    "duplicate": ({"b": A + "s1,0.9\n"}, "", "b.csv has 1 duplicate ID ('s1')"),
    "blank ID": ({"b": A + " ,0.9\n"}, "", "b.csv has 1 blank ID"),
    "logit": ({"b": A.replace("0.9", "2.2")}, "", "outside [0, 1] ('s1'). Give probabilities, not"),
    "NaN": ({"b": A.replace("0.4", "NaN")}, "", "b.csv has 1 row with a blank, NaN or infinite"),
    "infinite": ({"b": A.replace("0.4", "inf")}, "", "infinite value ('s2')"),
    "word": ({"b": A.replace("0.4", "low")}, "", "data row 2: 'low' is not a number"),
    "task": ({"b": A.replace("probability", "prediction")}, "", "but 'regression' for b.csv"),
    "no value column": ({"b": A.replace("probability", "p")}, "", "--value-column: b.csv has no"),
    "no ID column": ({"b": A.replace("sample_id", "key")}, "", "--id-column: b.csv has no"),
    "classes": (
        {
            "a": "sample_id,probability_x,probability_y\n1,.5,.5\n",
            "b": "sample_id,probability_x,probability_z\n1,.5,.5\n",
        },
        "",
        "b.csv has the classes 'x', 'z', but a.csv has 'x', 'y'",
    ),
    "sum": (
        dict.fromkeys("ab", "sample_id,probability_x,probability_y\n1,.5,.9\n"),
        "",
        "don't sum to 1",
    ),
    "negative weight": ({}, "--weights 1 -1", "finite and nonnegative"),
    "NaN weight": ({}, "--weights 1 nan", "finite and nonnegative"),
    "zero weights": ({}, "--weights 0 0", "at least one must be positive"),
    "too few weights": ({}, "--weights 1", "1 weight for 2 tables"),
    "threshold": ({}, f"{SCORED} --threshold 50", "Give a probability"),
    "report alone": ({}, "--report report.json", "Give --labels too"),
    "other labels": ({"labels": "sample_id,label\ns1,1\ns2,0\n"}, SCORED, "1 ID is missing ('s3')"),
    "blank label": ({"labels": "sample_id,label\ns1,1\ns2,\ns3,0\n"}, SCORED, "data row 2"),
    "no positive": (
        {"labels": "sample_id,label\ns1,x\ns2,y\ns3,x\n"},
        SCORED,
        "--positive is needed",
    ),
    "output is an input": ({}, "--output ./b.csv", "would be overwritten"),
    "report is the labels": ({}, "--labels labels.csv --report labels.csv", "would be overwritten"),
    "report is the output": ({}, "--labels labels.csv --report out.csv", "would be overwritten"),
    "report can't be written": ({}, "--labels labels.csv --report a.csv/r.json", "a.csv"),
    "no file": ({}, "--predictions c.csv", "There is no file c.csv"),
}


@pytest.mark.parametrize(("files", "flags", "message"), ERRORS.values(), ids=ERRORS)
def test_an_error_names_its_cause_and_writes_nothing(heldout, tmp_path, files, flags, message):
    write(**{"a": A, "b": A, "labels": "sample_id,label\ns1,1\ns2,0\ns3,1\n", **files})
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in heldout(f"{BOTH} {flags}", status=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("classes", "flag", "message"),
    [
        (
            ("ill", "well"),
            "",
            "The positive class is 'ill' for a.parquet, but 'well' for b.parquet",
        ),
        (("fit", "ill"), "", "b.parquet is binary with the classes 'fit', 'ill'"),
        (("well", "ill"), "--positive well", "is 'well' for --positive, but 'ill' for a.parquet"),
    ],
)
def test_recorded_classes_must_agree(heldout, classes, flag, message):
    ours("a.parquet", "binary", ("well", "ill"), [[0.1], [0.2]])
    ours("b.parquet", "binary", classes, [[0.1], [0.2]])
    line = f"ensemble --predictions a.parquet b.parquet --output out.csv {flag}"
    assert message in heldout(line, status=1)


def test_scores_take_the_labels_weights_only_when_asked(heldout):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"sample_id": range(90), "probability": random.random(90)})
    table.to_csv("a.csv", index=False)
    table["label"], table["survey_wt"] = random.integers(2, size=90), np.arange(90) % 9
    table.sample(frac=1, random_state=0).to_csv("labels.csv", index=False)
    command = f"ensemble --predictions a.csv --output out.csv {SCORED} --bootstrap 0"
    assert "To weight by 'survey_wt', give --weight-column" in heldout(command)
    assert "leaves out 10 rows" in heldout(f"{command} --weight-column survey_wt")
    expected = reference.roc_auc_score(
        table["label"], table["probability"], sample_weight=table["survey_wt"]
    )
    assert report()["ensemble"]["metrics"]["roc_auc"] == pytest.approx(expected)
    assert (report()["samples"], len(pd.read_csv("out.csv"))) == (80, 90)

"""A study of several texts per subject, run by real Snakemake."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from tests.support.studies import Study, patients

pytestmark = pytest.mark.slow
PAGE = "private-examples.html"


def visits(subjects, prefix):
    random = np.random.default_rng(subjects)
    table = patients(subjects, prefix=prefix).rename(columns={"id": "patient"})
    table = table.loc[table.index.repeat(random.integers(1, 4, subjects))].reset_index(drop=True)
    table["id"] = [f"{prefix}-visit-{row:03}" for row in table.index]
    table["a"] += random.normal(size=len(table))
    table["note"] = [f"secret {random.bytes(20).hex()}" for _ in table.index]
    return table


@pytest.mark.parametrize("split", [{}, {"folds": 2, "repeats": 2}], ids=["one", "folds"])
def test_every_set_has_its_page_and_its_scores_by_subject(tmp_path, split):
    tables = {"table": visits(100, "p"), "later": visits(30, "x")}
    study = Study.create(
        tmp_path,
        tables["table"],
        data={"text": ["note"], "external": {"later": "later.csv"}},
        split={"group": "patient", **split},
        models={"line": {"kind": "glm", "features": ["a", "b"]}},
    )
    study.write("later.csv", tables["later"])
    output = study.run("final", "--report", "report.zip", "--report-after-run").output
    everyone = pd.concat(tables.values()).set_index("id")
    for rows in ("validation", "test", "external/later"):
        folder = study / "results" / rows
        assert f"not to be shared: {folder / PAGE}" in output
        page, report = ((folder / name).read_text() for name in (PAGE, "report.html"))
        errors = pd.read_csv(folder / "errors.csv")["sample_id"]
        assert len(errors)
        assert all(everyone["note"][name] in page for name in errors)
        assert PAGE in report
        assert "Scores by row and by subject" in report
        assert not any(word in report for word in ("secret", "-visit-"))

        scores = []
        for path in sorted(study.folder.glob(f"results/**/{rows}/ensemble.parquet")):
            said = pd.read_parquet(path).join(everyone, on="sample_id")
            means = said.groupby(["patient", "outcome"])["probability"].mean().reset_index()
            scores.append(roc_auc_score(means["outcome"] == "relapse", means["probability"]))
        is_split_0 = not split and not rows.startswith("external")
        found = study.metrics(rows) if is_split_0 else study.json(f"{rows}/metrics.json")
        assert found["subjects"]["ensemble"]["metrics"]["roc_auc"] == pytest.approx(np.mean(scores))

    gathered = zipfile.ZipFile(study / "report.zip")
    assert not any(b"secret" in gathered.read(name) for name in gathered.namelist())
    assert study.command("verify").status == 0
    assert not study.run("final").jobs
    study.set(select={"threshold": 0.3}).run()
    moved = {path.parent.name for path in (study / "results/superseded").rglob(PAGE)}
    assert moved == {"test", "later"}
    assert not (study / "results/test" / PAGE).exists()

"""A weighted study that is judged by costs and by the user's own metric."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from heldout.study.verify import verify
from tests.support.studies import Study, patients

MINE = """
import numpy as np
from prices import FEE

def profit(rows, weights):
    acted = rows["decision"] == "relapse"
    gain = np.where(rows["outcome"] == "relapse", rows["cost"], 0) - FEE
    return np.average(acted * gain, weights=weights)
"""
PROFIT = {"function": "mine.py:profit", "higher_is_better": True, "columns": ["cost"]}
COSTS = {"costs": {"false_positive": 1, "false_negative": 3}}
TABLE = patients().assign(w=np.resize([1, 2.5, 4], 240))


def create(folder, **changes):
    study = Study.create(
        folder,
        TABLE,
        data={"weight": "w"},
        models={"line": None, "all": {"kind": "glm"}, "one": {"kind": "glm", "features": ["a"]}},
        select={"metric": "profit", "threshold": COSTS},
        evaluate={"metrics": {"profit": PROFIT}, "top": 0.1, "slices": ["site"]},
    )
    (study / "mine.py").write_text(MINE)
    (study / "prices.py").write_text("FEE = 300\n")
    return study.set(**changes)


@pytest.mark.slow
def test_the_scores_are_weighted_and_an_edit_is_a_look_only_if_the_metric_chooses(tmp_path):
    study = create(tmp_path, evaluate={"importance": True})
    run = study.run("final")
    found = study.metrics("test")
    rows = study.table("split-0/test/ensemble.parquet").merge(
        TABLE, left_on="sample_id", right_on="id"
    )
    acted, sick = rows["probability"] >= found["threshold"], rows["outcome"] == "relapse"

    def mean(values):
        return pytest.approx(np.average(values, weights=rows["w"]))

    scores = found["ensemble"]["metrics"]
    assert scores["profit"] == mean(acted * (sick * rows["cost"] - 300))
    assert scores["cost"] == mean(np.where(acted, ~sick, 3 * sick))
    assert scores["roc_auc"] == pytest.approx(
        roc_auc_score(sick, rows["probability"], sample_weight=rows["w"])
    )
    assert found["cost_of_acting_on"]["everyone"]["metrics"]["cost"] == mean(~sick)
    assert found["cost_of_acting_on"]["no_one"]["metrics"]["cost"] == mean(3 * sick)
    assert found["effective_samples"] == pytest.approx(
        rows["w"].sum() ** 2 / (rows["w"] ** 2).sum()
    )
    assert f"effective sample size is {found['effective_samples']:.0f}" in run.words
    assert {"profit_low", "lift_in_top_10%"} < set(pd.read_csv(study / "results/test/summary.csv"))

    (study / "prices.py").write_text("FEE = 400\n")
    assert not any(job.startswith("train") for job in study.run("final").jobs)
    found = study.metrics("test")
    assert found["ensemble"]["metrics"]["profit"] == mean(acted * (sick * rows["cost"] - 400))
    assert (found["looks"], found["tries"]) == (1, 1)

    study.set(select={"weights": "best"}).run("final")
    assert study.metrics("test")["looks"] == 2
    (study / "prices.py").write_text("FEE = 450\n")
    assert not any(job.startswith("train") for job in study.run("final").jobs)
    assert study.metrics("test")["looks"] == 3

    (study / "mine.py").write_text(MINE.replace('rows["cost"]', 'rows["price"]'))
    assert "mine.py:profit raised KeyError at line 7 ('price') for " in study.fail().words


@pytest.mark.slow
def test_a_cross_validated_profit_is_corrected_for_tries(tmp_path):
    study = create(tmp_path, split={"folds": 3}, data={"features": ["a", "colour"]})
    study.run()
    study.set(data={"features": ["a", "b", "colour"]}).run()
    assert "validation profit (higher is better)" in study.command("tries").words
    study.run("final")
    found = study.json("test/metrics.json")
    assert found["tries"] == 2
    assert (
        found["ensemble"]["metrics"]["profit"] < found["ensemble_uncorrected"]["metrics"]["profit"]
    )

    # The first try's validation score is of another function now.
    (study / "prices.py").write_text("FEE = 400\n")
    study.run()
    first, second = (its["validation"] for its in study.json("tries.json")["kept"])
    assert ("profit" in first, "profit" in second, "roc_auc" in first) == (False, True, True)


@pytest.mark.slow
def test_a_published_model_gets_the_threshold_that_its_costs_imply(tmp_path):
    study = create(tmp_path, split={"method": "none"}, data={"external": {"later": "later.csv"}})
    study.set(models={"all": None, "one": None, "risk": {"kind": "column", "column": "risk"}})
    table = TABLE.assign(risk=1 / (1 + np.exp(-TABLE["a"])))
    study.write("table.csv", table)
    study.write("later.csv", patients(60, 1, "q").assign(risk=0.3).drop(columns="cost"))
    assert "the external set has no column 'cost'" in study.fail("final").words
    assert not (study / "results/external/later/opening.json").exists()

    study.set(data={"external": None}).run("final")
    found, sick = study.metrics("test"), table["outcome"] == "relapse"
    costs = np.where(table["risk"] >= 0.25, ~sick, 3 * sick)
    assert found["threshold"] == 0.25
    assert found["ensemble"]["metrics"]["cost"] == pytest.approx(
        np.average(costs, weights=table["w"])
    )
    verdict = verify(study.folder)  # From another folder, it must still find the study's function.
    assert (verdict.problems, verdict.recomputed) == ([], 1)

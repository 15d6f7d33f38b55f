from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from heldout.evaluation.scoring import build_metrics
from heldout.metrics.scores import Score
from heldout.report.evidence import with_unnamed_subgroups
from heldout.report.sections.answer import answer
from heldout.report.spreadsheets import write_sites
from heldout.report.text import write_text
from heldout.report.wording import estimate
from tests.support.predictions import from_logits, labelled
from tests.support.reports import made_up, written
from tests.support.sites import left_out


def test_sites_csv_lists_every_site_and_names_no_small_one(tmp_path):
    given = left_out()
    named = dict(zip(["=big", "mid", "small", "tiny"], given.sites["site"].values(), strict=True))
    metrics = build_metrics(replace(given, sites={"site": named}), 20)
    write_sites(tmp_path / "sites.csv", with_unnamed_subgroups(metrics))
    table = pd.read_csv(tmp_path / "sites.csv")
    assert list(table) == ["site", "rows", "events", "metric", "value", "low", "high"]
    aucs = table.query("metric == 'roc_auc'")
    assert aucs["site"].tolist() == ["'=big", "mid", "small", "unnamed 4"]
    assert aucs["rows"].tolist() == [200, 80, 20, 3]
    assert aucs["value"].isna().tolist() == [False, False, False, True]
    assert table[table["value"].isna()]["low"].isna().all()


def test_sites_that_are_people_are_numbered():
    given = left_out()
    metrics = build_metrics(replace(given, sites={"patient_id": given.sites["site"]}), 0)
    found = with_unnamed_subgroups(metrics).sites["patient_id"].scores
    assert list(found) == [f"unnamed {number}" for number in range(1, 5)]


def test_an_undefined_value_has_no_interval():
    score = Score(metrics={"f1": 0.2}, intervals={"f1": (0.1, 0.7)}, undefined={"f1": "in 1 of 4"})
    assert estimate(score, "f1").in_full == "undefined"


def with_batches(folder, shares):
    """The model knows the batch, and little else."""
    random, batch = np.random.default_rng(0), np.repeat(np.arange(len(shares)), 100)
    labels = 1.0 * (random.random(len(batch)) < np.take(shares, batch))
    logits = 8 * np.take(shares, batch) + 0.3 * labels + random.normal(size=len(batch))
    evidence = made_up(folder, seeds=[0])
    given = labelled(
        labels,
        {name: [from_logits(logits)] for name in evidence.config.models},
        sites={"plate": {f"p{at}": batch == at for at in range(len(shares))}},
        batches=["plate"],
    )
    mixed = [batch == at for at, share in enumerate(shares) if 0 < share < 1]
    within = [roc_auc_score(labels[rows], logits[rows]) for rows in mixed]
    metrics = build_metrics(given, 20)
    return replace(evidence, overall=metrics, by_split=[metrics]), within


def test_the_score_within_batches_stands_beside_the_overall_score(tmp_path):
    evidence, within = with_batches(tmp_path, [0, 0.2, 0.5, 0.8, 1])
    pooled = evidence.overall.sites["plate"].pooled.metrics["roc_auc"]
    assert min(within) < pooled < max(within) < 0.75 < evidence.ensemble.metrics["roc_auc"]
    sentence = answer(evidence)[1]
    assert f"follows “plate”, and within its values the ROC AUC is {pooled:.3f} (95%" in sentence
    assert sentence.endswith("in the 3 of 5 where it is defined.")
    write_text(tmp_path / "summary.txt", evidence)
    assert sentence in " ".join((tmp_path / "summary.txt").read_text("utf-8").split())
    assert sentence in written(evidence, tmp_path).read_text("utf-8").partition("</header>")[0]
    assert (tmp_path / "figures/sites.png").exists()


@pytest.mark.parametrize(
    ("shares", "said"),
    [([0.2, 0.8], "in one and"), ([0, 1], "undefined within every one"), ([0, 0.5], "the 1 of 2")],
)
def test_few_batches_with_both_classes_are_said_to_be_few(tmp_path, shares, said):
    assert said in answer(with_batches(tmp_path, shares)[0])[1]

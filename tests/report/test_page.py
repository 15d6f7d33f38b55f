"""The page in a real browser, at the width of a phone."""

import json
from xml.etree import ElementTree

import docx
import pytest

from heldout.core.task import task_for
from heldout.metrics import binary_metrics
from tests.support.predictions import BINARY, REGRESSION
from tests.support.reports import made_up, several, written

SECTIONS = ["answer", "trust", "rows", "performance", "models", "drivers", "errors", "methods"]
HOSTILE = "_$\\x{$</script><img src=x onerror=alert(1)>\"'&{{7*7}}漢/../\x07" + "w" * 60
RATES = ["recall", "specificity", "precision", "npv", "f1", "accuracy"]
_MOVE_AND_READ = """position => {
  const range = document.querySelector("#threshold");
  range.value = position;
  range.dispatchEvent(new Event("input"));
  const nodes = [...document.querySelectorAll("[data-moving], [data-fixed]")];
  return Object.fromEntries(nodes.map(n => [n.dataset.moving ?? n.dataset.fixed, n.textContent]));
}"""


def counts_on(page):
    cells = ("tn", "fp", "fn", "tp")
    return {cell: int(page.inner_text(f"[data-moving={cell}]")) for cell in cells}


def test_the_slider_gives_the_librarys_counts_and_leaves_auc_alone(zoo_once, visit):
    rows = zoo_once.table("split-0/validation/ensemble.parquet")
    rows = rows.merge(zoo_once.table("samples.parquet"), on="sample_id")
    labels, stored = (rows["outcome"] == "relapse").to_numpy(), zoo_once.metrics("validation")
    page = visit(zoo_once / "results/validation/report.html")
    (view,) = json.loads(page.text_content("#views"))
    assert view["thresholds"][view["frozen"]] == stored["threshold"]
    assert counts_on(page) == stored["ensemble"]["confusion"]

    for position, threshold in enumerate(view["thresholds"]):
        shown = page.evaluate(_MOVE_AND_READ, position)
        metrics = binary_metrics(labels, rows["probability"], threshold)
        decided = rows["probability"].to_numpy() >= threshold
        cells = [~labels & ~decided, ~labels & decided, labels & ~decided, labels & decided]
        assert [int(shown[cell]) for cell in ("tn", "fp", "fn", "tp")] == [c.sum() for c in cells]
        assert [shown[name] for name in RATES] == [f"{metrics[name]:.3f}" for name in RATES]
        assert shown["roc_auc"] == f"{stored['ensemble']['metrics']['roc_auc']:.3f}"
        assert float(shown["threshold"]) == pytest.approx(threshold, abs=1e-4)

    page.press("#threshold", "Home")
    assert counts_on(page) == {"tn": 0, "fp": (~labels).sum(), "fn": 0, "tp": labels.sum()}
    page.click("#slider button")
    assert counts_on(page) == stored["ensemble"]["confusion"]


def test_the_test_page_has_every_section_and_no_slider(zoo_once, visit):
    page = visit(zoo_once / "results/test/report.html")
    assert page.evaluate("[...document.querySelectorAll('main > *')].map(n => n.id)") == [
        name for name in SECTIONS if name != "drivers"
    ]
    assert page.locator("input[type=range], script").count() == 0

    score = zoo_once.metrics("test")["ensemble"]
    low, high = score["intervals"]["roc_auc"]
    answer = page.inner_text(".answer")
    assert f"{score['metrics']['roc_auc']:.3f} (95% interval {low:.3f} to {high:.3f})" in answer
    assert "Test set used once" in page.inner_text("#answer")
    assert "Candidates for line" in page.text_content("#training")
    links = page.evaluate("[...document.links].map(link => link.hash.slice(1))")
    assert len(links) > 25
    assert all(page.locator(f"[id='{anchor}']").count() == 1 for anchor in links)


def test_each_split_and_target_has_its_own_counts(tmp_path, visit):
    sections = {"split": {"repeats": 2}, "select": {"threshold": "youden"}}
    evidence = made_up(tmp_path, several(BINARY, "xy"), partition="validation", **sections)
    page = visit(written(evidence, tmp_path))
    for split, score in enumerate(metrics.ensemble for metrics in evidence.by_split):
        for target, its in score.targets.items():
            page.select_option("#slider select", f"split-{split}, {target}")
            assert counts_on(page) == its.confusion


@pytest.mark.parametrize(
    "task",
    [
        task_for("binary", classes=("no", HOSTILE)),
        task_for("multiclass", classes=(HOSTILE, "_b", "$c$")),
        several(BINARY, [HOSTILE, "_b"]),
        several(REGRESSION, [HOSTILE, "_b"]),
    ],
    ids=["binary", "multiclass", "binary targets", "regression targets"],
)
def test_users_text_stays_text(task, tmp_path, visit):
    split = {"method": "leave_out", "column": HOSTILE}
    evidence = made_up(tmp_path, task, partition="validation", word=HOSTILE, split=split)
    page = visit(written(evidence, tmp_path))

    for section in SECTIONS:
        assert section in ("trust", "performance") or HOSTILE in page.text_content(f"#{section}")
    word = docx.Document(tmp_path / "report.docx")
    names = [cell.text for cell in word.tables[0].column_cells(0)[2:]]
    assert any(HOSTILE.replace("\x07", " ") in name for name in names)
    assert not word.element.xpath("//w:fldSimple | //w:instrText | //w:hyperlink")
    assert page.locator("img:not([src^='data:'])").count() == 0
    assert page.locator("script").count() == 2 * (task.kind == "binary")
    texts = {
        text
        for path in (tmp_path / "figures").glob("*.svg")
        for text in ElementTree.parse(path).getroot().itertext()
    }
    assert any(text.startswith("_$\\x{$") for text in texts)
    assert set(task.outputs[1:]) <= texts
    assert not [path for path in tmp_path.rglob("*") if "$" in path.name]


@pytest.mark.parametrize(
    "case",
    [
        {
            "models": {f"model_{n}": {"kind": "linear"} for n in range(20)},
            "split": {"folds": 10},
            "evaluate": {"bootstrap": 0},
        },
        {"task": task_for("multiclass", classes=tuple(map(str, range(100)))), "size": 1000},
        {"size": 1_000_000, "seeds": [0], "evaluate": {"bootstrap": 0}},
        {"task": REGRESSION, "size": 300_000, "seeds": [0], "evaluate": {"bootstrap": 0}},
    ],
    ids=["20 models in 10 folds", "100 classes", "a million samples", "regression"],
)
@pytest.mark.slow
def test_a_large_study_gives_a_small_page(case, tmp_path, visit):
    path = written(made_up(tmp_path, partition="validation", **case), tmp_path)
    assert path.stat().st_size < 5e6
    page = visit(path)
    assert page.locator("tr.model").count() == len(case.get("models", "1"))

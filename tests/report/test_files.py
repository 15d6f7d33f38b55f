"""What the report stage reads and writes."""

import contextlib
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import matplotlib as mpl

from heldout.core.task import task_for
from heldout.report.evidence import load_evidence
from heldout.report.figures.gallery import draw_all
from heldout.report.outline import outline
from heldout.report.page import as_html
from heldout.storage.files import sha256
from tests.support.reports import made_up, written


def test_the_receipt_vouches_for_the_page_the_figures_and_the_table(finished_once):
    recorded = finished_once.json("receipts/report/test.json")["written"]
    for name in ("report.html", "report.docx", "figures", "summary.tex"):
        assert recorded[f"results/test/{name}"] == sha256(finished_once / f"results/test/{name}")
    figures = (
        "flow models roc precision_recall reliability net_benefit confusion loss-line loss-net"
    )
    found = {path.name for path in (finished_once / "results/test/figures").glob("[!.]*")}
    assert found == {f"{name}.{kind}" for name in figures.split() for kind in ("svg", "png")}


def test_the_validation_page_comes_again_from_its_inputs_alone(zoo_once, tmp_path):
    receipt = zoo_once.json("receipts/report/validation.json")
    assert not [name for name in receipt["read"] if "test" in name]
    for name in receipt["read"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(zoo_once / name, tmp_path / name)

    def inputs(name):
        return [Path(path) for path in receipt["inputs"].get(name, [])]

    hashes = zoo_once.json("validation/summary.json")["provenance"]["inputs"]
    with contextlib.chdir(tmp_path), mpl.rc_context({"lines.linewidth": 9, "axes.grid": True}):
        page = written(load_evidence(inputs, hashes, None), tmp_path)
    for path in (page, tmp_path / "report.docx", tmp_path / "figures"):
        assert sha256(path) == sha256(zoo_once / "results/validation" / path.name)


def test_labels_of_one_class_leave_out_the_curves_that_need_two(tmp_path):
    evidence = made_up(tmp_path, size=2, partition="external")
    evidence = replace(evidence, external="later")
    assert evidence.ensemble.metrics["roc_auc"] is None
    gallery = draw_all(evidence)
    assert [drawing.name for drawing in gallery.curves] == ["reliability", "net_benefit"]
    assert "ROC AUC of mlp is undefined" in as_html(evidence, outline(evidence, gallery))


def test_snakemakes_own_report_gathers_the_figures_with_captions(finished):
    finished.run("final", "--report", "gathered.zip")
    with zipfile.ZipFile(finished / "gathered.zip") as archive:
        assert sum(name.endswith("/roc.svg") for name in archive.namelist()) == 2
        assert b"The diagonal is chance" in archive.read("gathered/report.html")


def test_the_text_summary_needs_no_matplotlib():
    modules = ", ".join(f"heldout.report.{name}" for name in ("summary", "text", "spreadsheets"))
    code = f"import sys, {modules}; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_characters_that_no_font_has_get_a_warning(tmp_path, caplog):
    assert not draw_all(made_up(tmp_path)).warning
    page = written(made_up(tmp_path, task_for("binary", classes=("no", "\U00013000"))), tmp_path)
    assert "are boxes in the PNG figures" in caplog.text
    assert "are boxes in the PNG figures" in page.read_text()

import json
import os
import shutil

import pytest

from heldout.storage.files import sha256


def test_an_untouched_study_passes_wherever_it_is_copied(heldout, finished_once, tmp_path):
    finished_once.copy(tmp_path / "moved", ".snakemake", "logs", "config.yaml")
    assert "recomputed 2 metrics files" in heldout("verify -d moved")


@pytest.mark.parametrize(
    "name",
    [
        "table.csv",
        "test-ledger.jsonl",
        "results/study.json",
        "results/samples.parquet",
        "results/split-0/runs/net/seed-0/best.pt",
        "results/split-0/selection.json",
        "results/split-0/test/predictions/line/seed-0.parquet",
        "results/split-0/test/metrics.json",
        "results/test/summary.csv",
    ],
)
def test_one_changed_byte_under_the_old_date_names_the_file(heldout, finished, name):
    path = finished / name
    before, content = path.stat(), bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    printed = heldout("verify -d study", status=1)
    assert printed.startswith(name)
    assert "1 problem." in printed


def test_a_metric_is_recomputed_even_if_every_hash_agrees(heldout, finished):
    path = finished / "results/split-0/test/metrics.json"
    was, content = sha256(path), json.loads(path.read_text())
    content["models"]["net"]["members"]["seed-0"]["metrics"]["f1"] = 0.999
    path.write_text(json.dumps(content))
    for receipt in (finished / "results/receipts").rglob("*.json"):
        receipt.write_text(receipt.read_text().replace(was, sha256(path)))
    printed = heldout("verify -d study", status=1)
    assert "metrics.json says 0.999 for models.net.members.seed-0.metrics.f1" in printed


def test_a_result_without_its_receipt_fails(heldout, finished):
    shutil.rmtree(finished / "results/receipts/train/split-0/net")
    assert "net/seed-0/best.pt has no receipt" in heldout("verify -d study", status=1)


def test_absent_data_is_said_and_is_no_failure(heldout, finished):
    (finished / "table.csv").unlink()
    assert "table.csv is not here" in heldout("verify -d study")


@pytest.mark.slow
def test_stale_test_results_fail_until_they_are_made_again(heldout, finished):
    finished.set(models={"net": None}).run()
    assert "results/split-0/test/metrics.json is stale" in heldout("verify -d study", status=1)
    finished.run("final")
    assert "Verified" in heldout("verify -d study")


def test_a_folder_without_a_study_is_an_error(heldout):
    assert "holds no results" in heldout("verify", status=1)

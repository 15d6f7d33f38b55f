import re
import subprocess

import pytest

from heldout.config.split import Split
from heldout.config.study import Config
from heldout.features.preprocessing import Preprocessing
from heldout.models.training_rows import save_training_rows
from heldout.splits.methods import make_split
from heldout.storage.layout import JobKey
from heldout.workflow.needs import is_small, needs_of
from tests.support.encoders import with_notes
from tests.support.samples import samples_of
from tests.support.studies import Study, patients


def test_an_estimator_asks_for_the_memory_of_unpacked_rows(tmp_path):
    data = {"target": "cost", "task": "regression", "features": ["word"]}
    samples = samples_of(patients(20_000).assign(word=[f"w{n}" for n in range(100)] * 200), **data)
    files = tmp_path / "samples.parquet", tmp_path / "assignment.parquet"
    samples.save(files[0], {})
    make_split(samples, Split(test=0.25, duplicates="independent")).save(files[1], {})
    save_training_rows(path := tmp_path / "rows.parquet", *files, Preprocessing.fit(samples))
    models = {"net": {"kind": "mlp"}, "trees": {"kind": "sklearn", "estimator": "a.B"}}
    config = Config(data={"path": "t", **data}, models=models)
    net, trees = (needs_of("train", JobKey(model=m, seed=0), [path], 1, config) for m in models)
    assert trees["mem_mb"] - net["mem_mb"] >= 15_000 * 100 * 8 * 2 / 1e6


def test_ngrams_ask_for_memory_by_the_size_of_the_text(tmp_path):
    data = {"target": "cost", "task": "regression", "features": ["a"], "text": ["note"]}
    samples = samples_of(with_notes(400), **data)
    files = tmp_path / "samples.parquet", tmp_path / "assignment.parquet"
    samples.save(files[0], {})
    make_split(samples, Split(test=0.25, duplicates="independent")).save(files[1], {})
    save_training_rows(path := tmp_path / "rows.parquet", *files, None)
    models = {"plain": {"kind": "glm"}, "words": {"kind": "glm", "text": "ngrams"}}
    config = Config(data={"path": "t", **data}, models=models)
    plain, words = (needs_of("train", JobKey(model=m, seed=0), [path], 1, config) for m in models)
    text_mb = 0.75 * samples.table["note"].nbytes / 1e6
    assert words["mem_mb"] - plain["mem_mb"] == pytest.approx(200 * text_mb, abs=1)


@pytest.mark.parametrize(("device", "gpus"), [("auto", 0), ("cuda", 1)])
def test_needs_grow_with_the_data_and_with_each_attempt(tmp_path, device, gpus):
    config = Config(data={"path": "t", "target": "y", "task": "binary"}, train={"device": device})
    subprocess.run(["truncate", "-s", "2G", tmp_path / "rows.parquet"], check=True)
    job = JobKey(model="mlp", seed=0)
    small = needs_of("train", job, [], 1, config)
    large, again = (needs_of("train", job, [tmp_path / "rows.parquet"], n, config) for n in (1, 2))
    assert all(large[key] > small[key] for key in ("threads", "mem_mb", "runtime"))
    assert again == large | {"mem_mb": 2 * large["mem_mb"], "runtime": 2 * large["runtime"]}
    assert small["gpu"] == needs_of("predict", job, [], 1, config)["gpu"] == gpus


ASKING = """
from types import SimpleNamespace
from snakemake.iocontainers import InputFiles
from snakemake_executor_plugin_slurm.utils import set_gres_string
from heldout.workflow import SNAKEFILE

include: SNAKEFILE

for name in study.models:
    wildcards = {"model": name, "seed": "0", "split": "0"}
    resources = workflow.get_rule("train").expand_resources(wildcards, InputFiles(), 1)
    print(name, "asks for:" + set_gres_string(SimpleNamespace(resources=resources)))
"""


@pytest.mark.parametrize("default", [None, "v100"])
def test_slurm_is_asked_for_one_gpu_of_a_named_model_and_never_for_none(tmp_path, default):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    named = {"gpu_model": "a100"}
    models = {
        "named": {"kind": "mlp", "resources": named},
        "plain": {"kind": "mlp"},
        "any": {"kind": "mlp", "train": {"device": "cuda"}},
        "declined": {"kind": "mlp", "resources": named | {"gpu": 0}},
        "on_cpu": {"kind": "mlp", "resources": named, "train": {"device": "cpu"}},
    }
    study = Study.create(tmp_path, models={"line": None, **models}, train={"device": "auto"})
    flags = [f"--default-resources=gpu_model={default}"] if default else []
    study.root = study.folder
    (study / "Snakefile").write_text(ASKING)
    asked = set(re.findall(r"(\w+) asks for: ?(.*)", study.run("--list-rules", *flags).output))
    assert asked == {
        ("named", "--gpus=a100:1"),
        ("plain", ""),
        ("any", "--gpus=v100:1" if default else "--gpus=1"),
        ("declined", ""),
        ("on_cpu", ""),
    }


@pytest.mark.parametrize(
    ("megabytes", "model", "job", "expected"),
    [
        (1, {}, {"split": 0}, True),
        (3, {}, {"split": 0}, False),
        (1, {}, {"split": "refit"}, False),
        (1, {"resources": {"mem_mb": 9000}}, {"split": 0}, False),
        (1, {"train": {"device": "cuda"}}, {"split": 0}, False),
    ],
)
def test_only_small_jobs_share_a_submission(megabytes, model, job, expected, tmp_path):
    (tmp_path / "t.csv").write_bytes(bytes(megabytes * 10**6))
    data = {"path": "t.csv", "target": "y", "task": "regression"}
    config = Config(data=data, split={"refit": True}, models={"net": {"kind": "mlp", **model}})
    assert is_small(JobKey(model="net", seed=0, **job), config, tmp_path) == expected

import json

import pytest
import yaml

from heldout.config.file import load_config
from heldout.config.study import Config
from heldout.models.estimator.kind import Sklearn
from tests.support.studies import Study

DATA = {"path": "table.csv", "target": "y", "task": "binary"}
MODEL = "models: {m: {kind: sklearn, estimator: a.B, %s}}"


def with_params(**params):
    return {
        "data": DATA,
        "models": {"m": {"kind": "sklearn", "estimator": "a.B", "params": params}},
    }


def test_a_quoted_exponent_is_text_and_a_bare_one_a_number(load):
    params = """params: {a: "1e3", b: 1e3, c: ['1e-3', 1e-3], d: {1: !!str 2E5}}"""
    config = load(MODEL % params)
    wanted = {"a": "1e3", "b": 1000.0, "c": ["1e-3", 0.001], "d": {"1": "2E5"}}
    assert config.models["m"].params == wanted
    # As a job, and as `heldout verify`, read it again.
    assert Sklearn(**config.model("m").settings()).params == wanted
    assert Config.model_validate(config.resolved()).models["m"].params == wanted


def test_in_a_grid_too(load):
    config = load(MODEL % """grid: {params.a: ["1e3", 1e-3]}""")
    assert {model.params["a"] for model in config.all_candidates().values()} == {"1e3", 0.001}


def test_a_candidate_keeps_its_name_where_the_key_takes_only_numbers(load):
    config = load("""models: {m: {kind: mlp, grid: {train.lr: ["1e-3"]}}}""")
    assert config.candidates("m") == ["m/train.lr=0.001"]


def test_a_value_from_the_command_line_or_a_dict_is_a_number(tmp_path):
    (file := tmp_path / "config.yaml").write_text(MODEL % 'params: {a: "1e3", b: "1e3"}')
    config = load_config(with_params(a="1e3", b="1e-2", c="1e3"), [file])
    assert config.models["m"].params == {"a": "1e3", "b": 0.01, "c": 1000.0}


@pytest.mark.parametrize(("last", "value"), [("1e3", 1000.0), ("'1e3'", "1e3")])
def test_the_last_file_decides(tmp_path, last, value):
    files = [tmp_path / "first.json", tmp_path / "last.yaml"]
    files[0].write_text(json.dumps(with_params(a="1e3", b="1e3"), indent="\t"))
    files[1].write_text(MODEL % f"params: {{a: {last}}}")
    config = load_config(with_params(a="1e3", b="1e3"), files)
    assert config.models["m"].params == {"a": value, "b": "1e3"}


def test_a_module_reads_the_quotes_in_its_hosts_file(tmp_path):
    study = Study.create(tmp_path)
    study.root = study.folder
    models = MODEL % "params: {<<: *shared, b: 1e3}"
    data = yaml.safe_dump(study.config["data"], default_flow_style=True)
    text = f'zip: 010\nshared: &shared {{a: "1e3"}}\nstudy: {{data: {data}, {models}}}'
    (study / "config.yaml").write_text(text)
    (study / "Snakefile").write_text(
        "from heldout.workflow import SNAKEFILE\n"
        "module heldout:\n    snakefile: SNAKEFILE\n    config: config['study']\n"
        "use rule * from heldout as heldout_*\n"
        "print(heldout.study.models['m'].params)\n"
    )
    assert "{'a': '1e3', 'b': 1000.0}" in study.run("--list-rules").output

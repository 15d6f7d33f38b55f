import json

import pytest

from heldout.config.file import load_config
from heldout.errors import HeldoutError

DATA = {"path": "table.csv", "target": "y", "task": "binary"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: [1]", "unknown key 'seed'. Did you mean 'seeds'?"),
        ("  exlude: [a]", "data: unknown key 'exlude'. Did you mean 'exclude'?"),
        ("split: {Group: a}", "split: unknown key 'Group'. Did you mean 'group'?"),
        ("train: {epochs: 3}", "train: unknown key 'epochs'. Did you mean 'max_epochs'?"),
        ("models: {m: {kind: mlp, hiden: 4}}", "models.m: unknown key 'hiden'. Did you mean"),
        (
            "evaluate: {xyz: 1}",
            "unknown key 'xyz'. Choose from 'bootstrap', 'slices', 'cluster', 'site',",
        ),
        ("split: random", "split: found 'random' where `key: value` lines belong."),
        ("train: {lr: }", "train.lr: found nothing."),
    ],
)
def test_a_wrong_key_or_shape_is_named(refusal, text, message):
    assert message in refusal(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("  target: z", "config.yaml, line 5: 'target' is given twice."),
        ("split: {seed: 1}\nsplit: {test: 0.2}", "line 6: 'split' is given twice."),
        ("  positive: 010", "line 5: YAML reads 010 as another number."),
        ("  positive: 1:30", "YAML reads 1:30 as another number."),
        ("  exclude: [2021_01]", "YAML reads 2021_01 as another number."),
        ("  external: {01: a.csv}", "YAML reads 01 as another number."),
        ("  exclude: [age, NO]", "data.exclude.1: YAML reads yes, no, on, off"),
        ("  missing: [NA, NULL]", "data.missing: YAML reads null, NULL and ~ as nothing."),
        ("train: {patience: no}", "train.patience: found yes or no where a number belongs."),
        ("train: {lr: .nan}", "train.lr: found 'nan'."),
    ],
)
def test_what_yaml_would_change_silently_is_refused(refusal, text, message):
    assert message in refusal(text)


def test_what_yaml_types_harmlessly_keeps_its_meaning(load):
    config = load("  exclude: [2020, 2021-03-01, '007']\ntrain: {lr: 1e-3, max_epochs: 1_000}")
    assert config.data.exclude == ["007", "2020", "2021-03-01"]
    assert (config.train.lr, config.train.max_epochs) == (0.001, 1000)


def test_an_empty_section_has_its_defaults(load):
    assert load("split:\ntrain:\nselect:\nevaluate:").resolved() == load().resolved()


def test_values_from_the_command_line_may_be_strings():
    config = load_config({"data": DATA, "train": {"patience": "null", "max_epochs": "3"}})
    assert (config.train.patience, config.train.max_epochs) == (None, 3)


def test_all_problems_come_in_one_message():
    with pytest.raises(HeldoutError) as error:
        load_config({"data": {"path": "table.csv"}, "seeds": [1, 1]})
    assert str(error.value).splitlines() == [
        "The config needs a change:",
        "  data.target: this key is required.",
        "  data.task: this key is required.",
        "  seeds: [1, 1] repeats a seed. Give each once.",
    ]


def test_json_indented_with_tabs_is_a_config(tmp_path):
    (tmp_path / "config.yaml").write_text(json.dumps({"data": DATA}, indent="\t"))
    assert load_config({"data": DATA}, [tmp_path / "config.yaml"]).data.target == "y"

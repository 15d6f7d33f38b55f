from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.metrics import balanced_accuracy_score

from heldout import create
from heldout.config.data import Data
from heldout.config.split import SplitColumns
from heldout.core.outcome import Outcome
from heldout.ensemble.threshold import choose_threshold
from heldout.reading.names import names_a_sampling_weight
from heldout.reading.samples import read_samples
from tests.support.samples import plain

STOP = "The run will stop"
ROW = np.arange(200)
CLOCK = [f"{row % 24:02}:{row % 60:02}" for row in ROW]


@pytest.fixture
def init(heldout):
    def run(flags="", **columns):
        filled = {name: np.resize(np.array(cells, object), 200) for name, cells in columns.items()}
        pd.DataFrame(plain(**filled)).to_csv("t.csv", index=False)
        printed = heldout(f"init t.csv --target y {flags}")
        return yaml.safe_load(Path("config.yaml").read_text()), printed

    return run


@pytest.mark.parametrize("frame", ["${}", "{} kg", "USD {}", "{}%", "$1,2{}.50"])
def test_a_target_of_amounts_is_regression(init, frame):
    config, printed = init(y=[frame.format(n) for n in range(10, 75)])
    assert config["data"]["task"] == "regression"
    assert STOP not in printed
    assert "without their unit in 'y'" in printed


def test_a_target_of_many_codes_is_multiclass(init):
    config, _ = init(y=[*range(400, 700, 10), *(f"V{n}" for n in range(50, 56))])
    assert config["data"]["task"] == "multiclass"


@pytest.mark.parametrize(
    ("labels", "rule"), [([1, *[0] * 24], "youden"), ([0, *[1] * 24], "youden"), ([0, 1], 0.5)]
)
def test_the_threshold_suits_the_classes(init, labels, rule):
    config, printed = init(y=labels)
    assert config["select"]["threshold"] == rule
    assert ("select.threshold is youden: only 4%" in printed) == (rule == "youden")


def test_the_proposed_threshold_finds_a_rare_class(init):
    """Scores are normal, 1.5 apart, so the best rule has Φ(0.75) of each class right."""
    rule = init(y=[1, *[0] * 24])[0]["select"]["threshold"]
    random = np.random.default_rng(0)
    labels = random.random((2, 50_000)) < 0.04
    risks = expit(1.5 * random.normal(1.5 * labels) - 1.5**2 / 2 + logit(0.04))
    found = risks[1] >= choose_threshold(rule, Outcome(labels[0]), risks[0])[0]
    assert balanced_accuracy_score(labels[1], found) == pytest.approx(norm.cdf(0.75), abs=0.015)


def test_the_rarest_of_several_targets_decides_the_threshold(tmp_path, capsys):
    create(tmp_path, pd.DataFrame(plain(y=ROW % 2, z=1 * (ROW % 10 == 0))), ["y", "z"])
    assert yaml.safe_load((tmp_path / "config.yaml").read_text())["select"]["threshold"] == "youden"
    assert "only 10% of 'z'" in capsys.readouterr().out


@pytest.mark.parametrize("code", [-200, 0])
def test_a_code_that_could_be_real_is_left_to_the_user(init, code):
    config, printed = init(level=[code, *np.arange(100, 119) / 2])
    assert f"{code} lies apart from the other values (10 rows of 'level')" in printed
    assert STOP in printed
    assert "missing" not in config["data"]
    assert f'# not_missing: {{level: ["{code}"]}}' in Path("config.yaml").read_text()


def test_a_usual_code_is_listed_for_the_column_in_which_it_lies_apart(init):
    config, printed = init(level=[-999, *range(100, 119)], balance=range(-1999, 2000, 100))
    assert config["data"]["missing"] == {"level": ["-999"]}
    assert STOP not in printed


def test_a_repeated_record_id_becomes_the_group(init):
    config, printed = init(record_id=ROW // 4)
    assert config["split"]["group"] == "record_id"
    assert "split.group is 'record_id'" in printed


@pytest.mark.parametrize(
    ("flags", "columns"),
    [
        ("--group ''", {}),
        ("--time x", {}),
        ("", {"user_id": ROW % 30}),
        ("", {"record_id": [None, *ROW // 4]}),
    ],
    ids=["refused", "by time", "two candidates", "a blank"],
)
def test_a_group_in_doubt_is_left_to_the_user(init, flags, columns):
    config, printed = init(flags, **{"record_id": ROW // 4} | columns)
    assert "group" not in config["split"]
    assert "set split.group to 'record_id'" in printed
    assert (STOP in printed) == (not flags)
    assert config["split"].get("ungrouped") == (["record_id"] if "--group" in flags else None)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("dep", CLOCK),
        ("t", [f"{hour:02}.00.00" for hour in range(24)]),
        ("t", ["9:30 AM", "11:00 AM"]),
        ("appointment", ["08:30", "09:15", "NA"]),
    ],
)
def test_times_of_day_need_no_key(init, name, cells):
    config, printed = init(**{name: cells})
    assert (
        read_samples(Data(**config["data"]), SplitColumns()).schema.features[name] == "time-of-day"
    )
    assert "categories" not in printed


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("duration", CLOCK),
        ("t", [*CLOCK[:20], "25:10"]),
        ("lap_time", ["3:45", "12:30", "4:10"]),
        ("t", [f"{hour}h 15m" for hour in range(20)]),
    ],
)
def test_durations_are_named_and_are_no_times_of_day(init, name, cells):
    config, printed = init(**{name: cells})
    assert "time_of_day" not in config["data"]
    assert f"'{name}' is read as {len(set(cells))} categories" in printed


@pytest.mark.parametrize("cells", [["13.05.21", "01.02.03"], ["01.02.03", "04.05.06"]])
def test_dotted_dates_are_no_times_of_day(init, cells):
    assert "time_of_day" not in init(start=cells)[0]["data"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("c", [428, 401, 38, 250.83, "V57", "E888"]),
        ("c", [428, 401, "V57"]),
        ("diag_1", [*np.arange(199) + 0.5, "V5"]),
    ],
)
def test_codes_among_numbers_are_listed_as_categorical(init, name, cells):
    config, printed = init(**{name: cells})
    assert config["data"]["categorical"] == [name]
    assert f"data.categorical is '{name}'" in printed
    assert STOP not in printed


@pytest.mark.parametrize(
    "cells",
    [
        [*range(100, 140), "pending"],
        [*range(100, 140), "E01"],
        [*range(100, 140), "120H", "85L"],
        [*np.arange(40) * 9.1, "E01"],
        [*ROW[1:] * 50, "p99"],
        [428, 401, 38, "V57", "unknown"],
    ],
)
def test_a_stray_word_among_measurements_still_stops_the_run(init, cells):
    config, printed = init(c=cells)
    assert "categorical" not in config["data"]
    assert STOP in printed


@pytest.mark.parametrize(
    "name",
    [
        *("sample_weight", "sampling weight", "survey_wt", "SampleWeight", "pweight", "fnlwgt"),
        *("WTMEC2YR", "PERWT", "_LLCPWT", "ipw", "iptw_stab", "PWGTP", "repwt12", "hhwt"),
    ],
)
def test_the_names_of_sampling_weights(name):
    assert names_a_sampling_weight(name)


@pytest.mark.parametrize(
    "name",
    [
        *("weight", "Weight (kg)", "wt", "birth_weight", "bwt", "lwt", "body_mass_g", "BMXWT"),
        *("molecular weight", "MolWt", "curb_weight", "Sample weight (g)", "final_weight"),
        *("wt.loss", "WTKG3", "prepregnancy_wt", "Shucked weight", "overweight", "zipwidth"),
    ],
)
def test_a_mass_is_no_sampling_weight(name):
    assert not names_a_sampling_weight(name)


def test_what_may_be_weights_is_asked_about_and_is_no_feature_meanwhile(init):
    config, printed = init(
        survey_wt=[24, 1],
        weight=np.linspace(50, 99, 200),
        code=[f"r{n}" for n in ROW],
        key=[f"k{n}" for n in ROW],
    )
    assert "weight" not in config["data"]
    assert config["data"]["exclude"] == ["code", "survey_wt"]
    assert "Does 'survey_wt' say how many" in printed
    answered = yaml.safe_load(Path("config.yaml").read_text().replace("# weight:", "weight:"))
    schema = read_samples(Data(**answered["data"]), SplitColumns()).schema
    assert (schema.weight, set(schema.features)) == ("survey_wt", {"x", "weight"})


def test_with_weights_the_populations_classes_decide(init):
    config, printed = init("--weight W", y=["a", "b"], w=[24, 1], repwt1=[23, 2])
    assert (config["data"]["weight"], config["data"]["exclude"]) == ("w", ["repwt1"])
    assert (config["data"]["positive"], config["select"]["threshold"]) == ("b", "youden")
    assert "only 4% of 'y' is 'b' by weight" in printed
    assert "say how many" not in printed


def test_a_column_that_is_said_to_be_no_weight_stays_a_feature(init):
    config, printed = init("--weight ''", sample_weight=[1.5, 2.5, 4])
    assert not {"weight", "exclude"} & config["data"].keys()
    assert "say how many" not in printed


def test_a_bad_weight_is_named_at_the_start(init):
    assert (
        f"{STOP} until this is fixed. t.csv, column 'w', data row 2"
        in init("--weight w", w=[1, -1])[1]
    )


def test_python_takes_the_weight_as_a_flag(tmp_path):
    create(tmp_path, pd.DataFrame(plain(w=[24, 1] * 100)), "y", effort="quick", weight="w")
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert (config["data"]["weight"], config["select"]["threshold"]) == ("w", "youden")

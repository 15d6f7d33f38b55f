"""Starting a validation study from a column of risks."""

import numpy as np
import pytest
import yaml

import heldout
from heldout.errors import HeldoutError
from tests.support.studies import followed, patients

TABLE = followed(patients(60)).assign(risk=np.linspace(0.01, 0.6, 60))


def test_the_first_column_is_the_headline_and_nothing_trains(tmp_path):
    table = TABLE.assign(**{"Old (%)": [f"{its:.1%}" for its in TABLE["risk"]]})
    heldout.create(tmp_path, table, "died", validate=["risk", "Old (%)"])
    config = yaml.safe_load((tmp_path / "config.yaml").read_text())
    assert (config["split"], config["evaluate"]["reference"]) == ({"method": "none"}, "risk")
    assert config["models"]["old"] == {"kind": "column", "column": "Old (%)"}


def test_numbers_up_to_100_are_not_guessed_to_be_percentages(tmp_path, capsys):
    heldout.create(tmp_path, TABLE.assign(risk=100 * TABLE["risk"]), "died", validate="risk")
    assert "give its model `percent: true`" in " ".join(capsys.readouterr().out.split())
    assert "percent" not in (tmp_path / "config.yaml").read_text()


def test_the_horizon_of_a_published_risk_is_not_guessed(tmp_path):
    with pytest.raises(HeldoutError, match="--horizon"):
        heldout.create(tmp_path, TABLE, "years", event="died", validate="risk")

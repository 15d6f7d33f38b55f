import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from heldout.config.reference import generated

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", generated(), ids=str)
def test_the_generated_file_is_current(path):
    assert (ROOT / path).read_text(encoding="utf-8") == generated()[path], "Run `make docs`."


def test_the_schema_takes_the_demo_and_refuses_an_unknown_key():
    schema = json.loads((ROOT / "workflow/schemas/config.schema.json").read_text())
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    jsonschema.validate(config, schema)
    config["split"]["tset"] = 0.2
    with pytest.raises(jsonschema.ValidationError, match="tset"):
        jsonschema.validate(config, schema)

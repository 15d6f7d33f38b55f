import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml

from heldout.config.base import DESCRIBING
from heldout.config.reference import generated

ROOT = Path(__file__).parents[2]


def test_the_generated_files_are_current(tmp_path):
    command = [sys.executable, "-m", "heldout.config.reference"]
    subprocess.run(command, cwd=tmp_path, env=os.environ | {DESCRIBING: "1"}, check=True)
    for path in generated():
        assert (ROOT / path).read_bytes() == (tmp_path / path).read_bytes(), "Run `make docs`."


def test_the_schema_takes_the_demo_and_refuses_an_unknown_key():
    schema = json.loads((ROOT / "workflow/schemas/config.schema.json").read_text())
    config = yaml.safe_load((ROOT / "config.yaml").read_text())
    jsonschema.validate(config, schema)
    config["split"]["tset"] = 0.2
    with pytest.raises(jsonschema.ValidationError, match="tset"):
        jsonschema.validate(config, schema)

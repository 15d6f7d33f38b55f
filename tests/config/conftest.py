import pytest
import yaml

from heldout.config.file import load_config
from heldout.errors import HeldoutError


@pytest.fixture
def load(tmp_path):
    """Load sections in YAML. They follow the lines of `data`, so indented ones add to it."""

    def load(text="", *, task="binary", path="table.csv"):
        text = f"data:\n  path: {path}\n  target: y\n  task: {task}\n{text}"
        (tmp_path / "config.yaml").write_text(text, encoding="utf-8")
        return load_config(yaml.safe_load(text), [tmp_path / "config.yaml"])

    return load


@pytest.fixture
def refusal(load):
    def refusal(text="", **keys):
        with pytest.raises(HeldoutError) as error:
            load(text, **keys)
        return str(error.value)

    return refusal

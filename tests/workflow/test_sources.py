"""Reruns rest on knowing which code each stage uses."""

import ast
import subprocess
import sys

import pytest

from heldout.workflow.sources import sources_of
from heldout.workflow.stages import STAGES
from tests.support.studies import ROOT

SCRIPTS = sorted({stage.script for stage in STAGES.values()})


@pytest.mark.parametrize("script", SCRIPTS)
def test_every_module_that_python_loads_is_counted(script):
    path = ROOT / "scripts" / f"{script}.py"
    imports = [
        node for node in ast.parse(path.read_text()).body if isinstance(node, ast.ImportFrom)
    ]
    modules = [node.module for node in imports if not node.module.startswith("heldout.workflow")]
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())

    assert {name for name in loaded if name.startswith("heldout.")} <= sources_of(path).modules
    assert ("torch" in loaded) == (script == "train")  # Predicting loads it only for a network.
    assert "sklearn" not in loaded

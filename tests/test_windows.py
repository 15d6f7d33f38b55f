import subprocess
import sys

import pytest

from tests.support.studies import ROOT, Study

# Only heldout is told, since other libraries would look for Windows' own modules.
AS_ON_WINDOWS = """
import sys, types, heldout.errors
heldout.errors.sys = types.SimpleNamespace(platform="win32", exit=sys.exit)
"""
WITHOUT_RESOURCE = "sys.modules['resource'] = None\n"


def python(code, folder):
    command = [sys.executable, "-c", AS_ON_WINDOWS + code]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    "code",
    [
        WITHOUT_RESOURCE + "from heldout.cli import main; main(['verify'])",
        f"from snakemake.cli import main; main(['-c1', '-s', '{ROOT / 'Snakefile'}'])",
    ],
    ids=["heldout", "snakemake"],
)
def test_one_line_points_to_wsl(tmp_path, code):
    done = python(code, Study.create(tmp_path).folder)
    assert done.returncode == 1
    assert "WSL" in done.stderr.splitlines()[-1]
    assert "Traceback" not in done.stderr


def test_the_library_still_imports(tmp_path):
    code = "import heldout.early_stopping, heldout.ensemble, heldout.metrics"
    assert python(code, tmp_path).returncode == 0

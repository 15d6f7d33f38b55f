import shlex

import pytest

from heldout.cli import main


@pytest.fixture
def heldout(tmp_path, monkeypatch, capsys):
    """Run a command line in the test's folder, check its status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        found = main(shlex.split(line))
        printed = " ".join(" ".join(capsys.readouterr()).split())
        assert found == status, printed
        return printed

    return run

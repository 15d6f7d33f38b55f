from types import SimpleNamespace

import pytest

from heldout.workflow import processes


@pytest.mark.parametrize(("platform", "reported"), [("linux", 250_000), ("darwin", 256_000_000)])
def test_the_peak_is_in_megabytes_whatever_unit_the_system_reports(monkeypatch, platform, reported):
    monkeypatch.setattr(processes, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr("resource.getrusage", lambda who: SimpleNamespace(ru_maxrss=reported))
    assert processes.peak_megabytes() == 256

from types import SimpleNamespace

import pytest

from heldout.workflow import memory


@pytest.mark.parametrize(("platform", "reported"), [("linux", 250_000), ("darwin", 256_000_000)])
def test_the_peak_is_in_megabytes_whatever_unit_the_system_reports(monkeypatch, platform, reported):
    monkeypatch.setattr(memory, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr("resource.getrusage", lambda who: SimpleNamespace(ru_maxrss=reported))
    assert memory.peak_megabytes() == 256

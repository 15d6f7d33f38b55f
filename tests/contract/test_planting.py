import runpy

import pytest

from tests.contract.breaks import Break
from tests.contract.planting import SWITCH, Code

FAULT = Break(1, "test_it", "max($a, $b) - $a", "$b")


def code_with(root, name, text):
    (root / name).parent.mkdir(parents=True)
    (root / name).write_text(text)
    return Code(root)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("src/gaps.py", "def gap(a, b): return max(a, b) - a"),
        ("scripts/moved/new.py", "def gap(x, y):\n  return (\n max(x,\n y,)  # Why.\n - x)"),
    ],
)
def test_a_fault_survives_other_files_names_and_layouts(tmp_path, monkeypatch, name, text):
    code_with(tmp_path, name, text).plant([FAULT])
    gap = runpy.run_path(tmp_path / name)["gap"]
    monkeypatch.setenv(SWITCH, "test_another")
    assert gap(2, 7) == 5
    monkeypatch.setenv(SWITCH, "test_it")
    assert gap(2, 7) == 7


@pytest.mark.parametrize("text", ["max(a, b) - b", "max(a, b) - a, max(c, d) - c"])
def test_a_fault_must_fit_exactly_once(tmp_path, text):
    with pytest.raises(LookupError, match="must fit one place"):
        code_with(tmp_path, "src/gaps.py", text).plant([FAULT])


def test_a_neighbour_tells_look_alikes_apart(tmp_path):
    text = "def f(): return max(a, b) - a\ndef g(): return max(a, b) - a, abs(b)"
    code = code_with(tmp_path, "src/gaps.py", text)
    assert code.spot(FAULT._replace(near="abs($b)")).node.lineno == 2

import numpy as np

from heldout.audit.record import Overview
from tests.support.samples import audit_of, plain


def test_a_clean_study_shows_its_features_and_sizes():
    overview = Overview.of({"x": "numeric"}, [audit_of(plain())])
    assert "1 numeric: 'x'" in overview.contents()
    assert overview.contents().splitlines()[-1].split() == ["split-0", "140", "30", "30"]
    assert overview.warnings() == "The audit has no warnings."


def test_a_warning_of_several_splits_is_shown_once():
    leaky = audit_of(plain(f=np.arange(200) % 2))
    overview = Overview.of({}, [audit_of(plain()), leaky, leaky])
    assert [finding.splits for finding in overview.findings] == [[1, 2]]
    assert "(The same in 2 of 3 splits.)" in " ".join(overview.warnings().split())


def test_a_long_list_of_warnings_does_not_hide_a_leak():
    rare = {f"c{n}": ["a"] * 170 + [f"v{row}" for row in range(30)] for n in range(15)}
    lines = Overview.of({}, [audit_of(plain(f=np.arange(200) % 2, **rare))]).warnings().splitlines()
    assert "'f' alone predicts the target" in lines[1]
    assert lines[-1] == "  - results/audit.json has the other 4."

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.errors import HeldoutError
from heldout.splits.methods import make_split
from tests.support.samples import audit_of, findings_of, plain, samples_at, samples_of

GROUPED = Split(method="column", column="p", group="g")
SUPPLIED = ["train"] * 120 + ["val"] * 40 + ["test"] * 40


def test_an_id_in_two_partitions_is_refused(tmp_path):
    files = {name: str(tmp_path / f"{name}.csv") for name in ("train", "test")}
    pd.DataFrame(plain(4, id=[*"abcd"])).to_csv(files["train"], index=False)
    pd.DataFrame(plain(2, id=[*"ef"])).to_csv(files["test"], index=False)
    assert len(samples_at(files, id="id")) == 6
    pd.DataFrame(plain(2, id=[*"de"])).to_csv(files["test"], index=False)
    with pytest.raises(HeldoutError, match=r"1 duplicate ID \('d'\)"):
        samples_at(files, id="id")


def test_a_group_in_two_partitions_is_an_error():
    (finding,) = audit_of(plain(p=SUPPLIED, g=[*range(199), 0]), GROUPED).findings
    assert (finding.check, finding.level, finding.count) == ("group_overlap", "error", 1)
    assert (finding.columns, finding.ids) == (["g"], ["1", "200"])


def test_a_groups_unused_rows_are_no_overlap():
    audit = audit_of(plain(p=[*SUPPLIED[:-1], "unused"], g=[*range(199), 0]), GROUPED)
    assert [finding.check for finding in audit.findings] == ["unused_rows"]


@pytest.mark.parametrize(("row", "partition"), [(199, 0), (0, 2), (0, 1), (171, 1)])
def test_time_out_of_order_or_a_parted_moment_is_an_error(row, partition):
    split = Split(method="time", column="t")
    samples = samples_of(plain(t=np.arange(200) // 2), split)
    assignment = make_split(samples, split)
    assert audit_split(samples, assignment, split).findings == []
    partitions = assignment.partitions.copy()
    partitions[row] = partition
    audit = audit_split(samples, replace(assignment, partitions=partitions), split)
    assert {finding.level for finding in findings_of(audit, "time_order")} == {"error"}

"""Molecules, from their SMILES to the split and the inputs."""

import subprocess
import sys
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from heldout.audit.external import audit_external
from heldout.audit.splits import audit_split
from heldout.config.split import Split
from heldout.features.molecules import Ranks
from heldout.features.preprocessing import Preprocessing
from heldout.splits.methods import all_for_testing, make_split
from tests.support.samples import (
    audit_of,
    external_of,
    findings_of,
    frame_of,
    samples_at,
    samples_of,
)

MOLECULES = {"smiles": "s"}
SCAFFOLD = Split(method="scaffold")


def columns(smiles, **others):
    return {"s": smiles, "y": np.arange(len(smiles)) % 2, **others}


@pytest.fixture(scope="module")
def rings():
    """One large scaffold, and many with two or three molecules, in a shuffled file with IDs."""
    smiles = ["c1ccccc1" + "C" * n for n in range(1, 25)]
    for size in range(1, 9):
        for atom in "CNOS":
            smiles += [f"{side}C1{'C' * size}{atom}1" for side in ("F", "Cl", "Br")[: 2 + size % 2]]
    smiles = np.random.default_rng(0).permutation(smiles)
    table = pd.DataFrame(columns(smiles, id=[f"m{-n}" for n in range(len(smiles))]))
    return table, samples_of(table, id="id", **MOLECULES)


def scaffolds_are_whole(frame, column="s"):
    return (
        frame.groupby(frame[column].map(MurckoScaffoldSmiles))["partition"].nunique() == 1
    ).all()


def test_spellings_of_a_molecule_are_copies_and_letter_case_matters():
    samples = samples_of(columns(["OCC", "C(C)O", "c1ccccc1", "C1CCCCC1"]), **MOLECULES)
    assert samples.table["s"].to_pylist() == ["CCO", "CCO", "c1ccccc1", "C1CCCCC1"]
    inputs = Preprocessing.fit(samples).transform(samples.table)
    assert np.array_equal(inputs[0], inputs[1])
    assert not np.array_equal(inputs[2], inputs[3])


def test_other_assays_are_features_only_if_listed():
    table = columns(["C", "CC"], assay=[0, 1], heat=[1.5, 2.5])
    assert samples_of(table, **MOLECULES).schema.features == {}
    assert samples_of(table, features=["heat"], **MOLECULES).schema.features == {"heat": "numeric"}


def test_smiles_that_do_not_parse_are_listed_and_stop_the_run_unless_dropped():
    table = columns(["CC", "C1CC", "", "CC O", "CCC", "CN"])
    with pytest.raises(
        ValueError, match=r"3 rows(.|\n)*'2': 'C1CC'\n.*'3': ''\n.*\n.*invalid_smiles"
    ):
        samples_of(table, **MOLECULES)
    samples = samples_of(table, invalid_smiles="drop", **MOLECULES)
    assert samples.ids.to_pylist() == ["1", "5", "6"]
    assert samples.schema.findings[0].ids == ["2", "3", "4"]


def test_without_rdkit_the_message_gives_the_install_command():
    code = "import sys; sys.modules['rdkit'] = None"
    code += "; import heldout.reading.new_rows, heldout.reading.molecules"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[chem]"' in done.stderr.splitlines()[-1]


def test_ranks_keep_a_wild_descriptor_bounded_and_in_order():
    ranks = Ranks.fit(np.array([1, 2, 3, 1e28, np.nan, np.inf]))
    scaled = ranks.apply(np.array([-1e9, 1, 2, 3, 1e28, np.inf, np.nan]))
    assert scaled == pytest.approx(np.array([-3, -3, -1, 1, 3, 3, 0]) / 8 * 12**0.5)
    assert Ranks.fit(np.array([5.0, 5.0, np.nan])) is None


def test_an_external_molecule_gets_the_inputs_that_it_has_in_the_study(rings):
    table, samples = rings
    external = external_of(table[:2].rename(columns={"s": "S"}), samples)
    preprocessing = Preprocessing.fit(samples)
    same = samples.where(np.isin(samples.ids, external.ids))
    assert np.array_equal(
        preprocessing.transform(external.table), preprocessing.transform(same.table)
    )


def test_no_ring_no_scaffold():
    with pytest.raises(ValueError, match="One group holds every row"):
        audit_of(columns(["CCO", "CCCN", "CC(=O)O", "CCCl"]), SCAFFOLD, **MOLECULES)


def test_seeded_repeats_differ_keep_scaffolds_whole_and_train_on_the_largest(rings):
    split = Split(method="scaffold", repeats=4)
    frames = [frame_of(rings[1], make_split(rings[1], split, number)) for number in range(4)]
    assert len({tuple(frame["partition"]) for frame in frames}) == 4
    for frame in frames:
        assert scaffolds_are_whole(frame)
        assert set(frame.query("unit == 'c1ccccc1'")["partition"]) == {"train"}
        assert (frame["partition"] == "test").mean() == pytest.approx(0.15, abs=0.03)


def test_a_random_split_is_warned_of_the_scaffolds_that_it_parts(rings):
    table, samples = rings
    assignment = make_split(samples, Split())
    frame = frame_of(samples, assignment)
    scaffolds, is_train = frame["s"].map(MurckoScaffoldSmiles), frame["partition"] == "train"
    seen = frame["id"][~is_train & scaffolds.isin(scaffolds[is_train])]

    (finding,) = findings_of(audit_split(samples, assignment, Split()), "scaffold_overlap")
    assert finding.count == len(seen)
    assert set(finding.ids) <= set(seen)
    for split in (SCAFFOLD, Split(group="lab")):
        audit = audit_of(table.assign(lab=table.index % 19), split, **MOLECULES)
        assert not findings_of(audit, "scaffold_overlap")


def test_an_external_molecule_with_a_scaffold_of_the_study_is_named(rings):
    _, study = rings
    external = external_of(columns(["Oc1ccccc1", "Oc1ccncc1"], id=["phenol", "other"]), study)
    audit = audit_external(external, all_for_testing(external, SCAFFOLD), study, SCAFFOLD)
    assert [finding.ids for finding in findings_of(audit, "scaffold_overlap")] == [["phenol"]]


def test_folds_of_scaffolds_tile_the_data(rings):
    split = Split(method="scaffold", folds=3)
    frames = [frame_of(rings[1], make_split(rings[1], split, number)) for number in range(3)]
    assert all(map(scaffolds_are_whole, frames))
    assert (sum(frame["partition"] == "test" for frame in frames) == 1).all()


def test_moleculenets_order_goes_by_the_files_rows(rings):
    table, samples = rings
    sets = defaultdict(list)
    for row, smiles in enumerate(table["s"]):
        sets[MurckoScaffoldSmiles(smiles)].append(row)
    train, validation, test = [], [], []
    for rows in sorted(sets.values(), key=lambda rows: (len(rows), rows[0]), reverse=True):
        if len(train + rows) <= 0.8 * len(table):
            train += rows
        else:
            (validation if len(train + validation + rows) <= 0.9 * len(table) else test).extend(
                rows
            )

    split = Split(method="scaffold", order="moleculenet", validation=0.1, test=0.1)
    found = frame_of(samples, make_split(samples, split)).groupby("partition")["id"].apply(set)
    assert found.tolist() == [set(table["id"][rows]) for rows in (test, train, validation)]


@pytest.mark.slow
def test_bbbp_has_both_classes_in_each_seeded_partition_but_not_in_moleculenets(real_data):
    data = {"target": "p_np", "smiles": "smiles", "invalid_smiles": "drop"}
    samples = samples_at(str(real_data / "BBBP.csv"), **data)
    assert samples.schema.findings[0].count == 11
    for split, is_sound in (
        (SCAFFOLD, True),
        (Split(method="scaffold", order="moleculenet"), False),
    ):
        assignment = make_split(samples, split)
        assert scaffolds_are_whole(frame_of(samples, assignment), "smiles")
        assert bool(findings_of(audit_split(samples, assignment, split), "one_class")) != is_sound

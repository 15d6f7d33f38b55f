"""The ensemble's tree, on real fits."""

import weakref

import numpy as np
import pandas as pd
import pytest

from heldout.ensemble.members import load_members
from heldout.ensemble.predictor import Ensemble, Fit, Loader, Member
from heldout.errors import HeldoutError
from heldout.splits.assignment import load_partition
from tests.support.studies import Study


@pytest.fixture
def ensemble(zoo_once):
    return Ensemble.load(zoo_once / "results/split-0/model.json")


@pytest.fixture
def results(zoo_once):
    return zoo_once / "results"


@pytest.fixture
def rows(results):
    return load_partition(
        results / "samples.parquet", results / "split-0/assignment.parquet", "test"
    )


def member_named(ensemble, model):
    return next(member for member in ensemble.predictor.each(Member) if member.model == model)


def test_it_has_every_member_and_only_the_winner_of_a_grid(ensemble, zoo_once):
    chosen = zoo_once.json("split-0/selection.json")
    assert ensemble.model_weights() == chosen["weights"]
    (fit,) = member_named(ensemble, "line").each(Fit)
    assert fit.weights == f"split-0/runs/{chosen['winners']['line']}/seed-0/best.pt"


def test_the_members_files_combine_to_the_stored_ensemble(ensemble, results, rows):
    members = load_members(results.glob("split-0/test/predictions/*/*.parquet"), rows)
    found = ensemble.table_of(rows.ids, ensemble.predictor.combine(members)).to_pandas()
    stored = pd.read_parquet(results / "split-0/test/ensemble.parquet")
    pd.testing.assert_frame_equal(found, stored, check_exact=True)


def test_it_predicts_from_its_fits_with_one_in_memory_at_a_time(ensemble, results, rows):
    loaded = []

    def load(fit):
        assert all(earlier() is None for earlier in loaded)
        found = Loader(results)(fit)
        loaded.append(weakref.ref(found))
        return found

    without_users_code = ensemble.predictor.predictor.model_copy(
        update={"weights": {"line": 3, "trees": 1}}
    )
    found = without_users_code.predict(rows.table, load).values[:, 0]
    line, trees = (
        pd.read_parquet(results / f"split-0/test/predictions/{name}/seed-0.parquet")["probability"]
        for name in ("line", "trees")
    )
    np.testing.assert_allclose(found, 0.75 * line + 0.25 * trees, atol=1e-6)
    assert len(loaded) == 2


def test_another_tools_predictions_are_stored_and_never_made(ensemble, rows):
    assert "other" not in {member.model for member in ensemble.predictor.pruned().each(Member)}
    with pytest.raises(HeldoutError, match="'other' is another tool's"):
        member_named(ensemble, "other").predict(rows.table)


@pytest.mark.slow
def test_new_rows_get_the_mean_of_the_present_splits_whether_or_not_it_is_stored(tmp_path):
    study = Study.create(
        tmp_path,
        split={"repeats": 3, "refit": False},
        models={"line": {"kind": "glm"}},
        select={"threshold": "f1"},
    )
    study.run()
    of_three = study.predict("table.csv")
    # This target leaves the mean of three splits on disk.
    study.set(split={"repeats": 2}).run("results/validation/summary.csv")
    of_two = study.predict("table.csv")
    assert not np.allclose(of_two["probability"], of_three["probability"])

    study.run()
    stored = Ensemble.load(study / "results/model.json")
    assert [member.split for member in stored.predictor.each(Member)] == [0, 1]
    pd.testing.assert_frame_equal(study.predict("table.csv"), of_two, check_exact=True)
    assert (of_two["decision"] == "relapse").equals(of_two["probability"] >= stored.threshold)

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from heldout.errors import HeldoutError
from heldout.models.kernel import fitting
from tests.support.members import Bench
from tests.support.studies import patients


@pytest.mark.parametrize("width", [5, 60])
@pytest.mark.parametrize("units", [10, 24])
def test_the_held_out_errors_are_those_of_fits_without_each_group(width, units, monkeypatch):
    monkeypatch.setattr(fitting, "_PENALTIES", penalties := np.array([0.01, 3, 1000]))
    random = np.random.default_rng(width)
    features, groups = random.normal(size=(24, width)), random.permutation(24) % units
    goals = features[:, :2] + random.normal(size=(24, 2))
    models = [Ridge(penalty, fit_intercept=False) for penalty in penalties]
    each = [
        goals - cross_val_predict(model, features, goals, groups=groups, cv=LeaveOneGroupOut())
        for model in models
    ]
    best = np.argmin([np.square(errors).sum() for errors in each])

    slopes, errors = fitting._ridge(features, goals, list(fitting._blocks(groups)))
    assert errors == pytest.approx(each[best], abs=1e-8)
    assert slopes == pytest.approx(models[best].fit(features, goals).coef_.T, abs=1e-8)


def test_the_waves_approximate_the_matern_kernel():
    directions, heights = fitting._draw_waves(1, 200_000, np.random.default_rng(0))
    distances = np.linspace(0, 2, 9)
    features = fitting._waves(distances[:, None], directions) * heights
    matern = (1 + 3**0.5 * distances) * np.exp(-(3**0.5) * distances)
    assert features @ features[0] == pytest.approx(matern, abs=0.02)


def test_it_learns_an_interaction_among_idle_columns(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 8))).add_prefix("x")
    table = patients(600).join(noise).assign(cost=noise["x0"] * noise["x1"])
    bench = Bench("regression", table, features=list(noise))
    bench.fit({"kind": "kernel"})
    truth = bench.validation.outcome.values
    assert np.var(bench.predict()[:, 0] - truth) < 0.05 * np.var(truth)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fitting, "MOST_ROWS", 399)
    with pytest.raises(HeldoutError, match="at most 399 training rows, and there are 400"):
        Bench().fit({"kind": "kernel"})

"""Target encoding, against scikit-learn's, and the leaks that it must not have."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import TargetEncoder

from heldout.models.trees.columns import SMOOTHING, cross_fitted, effects_of, folds_of
from tests.support.properties import seeded

tables = given(st.integers(0, 2**32 - 1), st.integers(20, 80), st.integers(1, 30))


def reference(levels, labels, new):
    encoder = TargetEncoder(target_type="continuous", smooth=SMOOTHING).fit(levels[:, None], labels)
    return encoder.transform(new[:, None]) - labels.mean()


@seeded
@tables
def test_it_is_scikit_learns_encoding_less_the_mean(seed, rows, n_levels):
    random = np.random.default_rng(seed)
    levels, labels = random.integers(n_levels, size=rows), random.normal(size=rows)
    effects = effects_of(levels, n_levels, labels[:, None])
    np.testing.assert_allclose(effects, reference(levels, labels, np.arange(n_levels)), atol=1e-12)

    folds = folds_of(np.arange(rows), seed)
    encoded, own = cross_fitted(levels, n_levels, labels[:, None], folds), folds == folds[0]
    expected = reference(levels[~own], labels[~own], levels[own])
    np.testing.assert_allclose(encoded[own], expected, atol=1e-12)


@seeded
@tables
def test_no_label_of_a_group_reaches_that_groups_inputs(seed, rows, n_groups):
    random = np.random.default_rng(seed)
    levels, groups = random.integers(5, size=rows), random.integers(n_groups, size=rows)
    outcomes, own, folds = random.normal(size=(rows, 3)), groups == groups[0], folds_of(groups, 0)
    before, after = (cross_fitted(levels, 5, y, folds) for y in (outcomes, outcomes + own[:, None]))
    assert np.array_equal(before[own], after[own])

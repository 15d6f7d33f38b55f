"""A forest as plain arrays predicts what scikit-learn's does."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesClassifier, RandomForestRegressor

from heldout.models.trees.nodes import Nodes
from tests.support.properties import seeded


def nodes_of(forest):
    trees = [tree.tree_ for tree in forest.estimators_]
    return Nodes.of(trees, [tree.value[:, 0] for tree in trees], np.empty(0))


@settings(seeded, max_examples=40)
@given(st.integers(0, 2**31), st.integers(2, 60), st.sampled_from([None, 5]), st.booleans())
def test_it_predicts_as_scikit_learn_does(seed, rows, leaves, has_classes):
    random = np.random.default_rng(seed)
    inputs, new = random.normal(size=(2, rows, 4)).round(1).astype(np.float32)
    make = ExtraTreesClassifier if has_classes else RandomForestRegressor
    forest = make(3, max_leaf_nodes=leaves, random_state=seed)
    forest.fit(inputs, random.integers(min(3, rows // 2), size=rows))
    trees = [tree.tree_ for tree in forest.estimators_]
    # Rounding a threshold to 32 bits could send exactly these rows the wrong way.
    on_thresholds = [t for tree in trees for t in tree.threshold]
    new = np.vstack([new, np.repeat(np.float32(on_thresholds)[:, None], 4, axis=1)])

    nodes = Nodes.restore(nodes_of(forest).to_bytes())
    expected = forest.predict_proba(new) if has_classes else forest.predict(new)[:, None]
    np.testing.assert_allclose(nodes.predict(new, 1), expected, atol=1e-6)


def test_blocks_of_rows_and_threads_change_no_bit():
    inputs = np.random.default_rng(0).normal(size=(9000, 2)).astype(np.float32)
    forest = RandomForestRegressor(20, random_state=0).fit(inputs[:50], inputs[:50, 0])
    nodes = nodes_of(forest)
    assert np.array_equal(nodes.predict(inputs, 1), nodes.predict(inputs, 3))
    np.testing.assert_allclose(nodes.predict(inputs, 3)[:, 0], forest.predict(inputs), atol=1e-6)

import numpy as np
import pandas as pd
import pytest

import noisecore as nc

rng = np.random.default_rng(0)
factors = rng.normal(size=(1500, 3))
# Three groups of four correlated columns, with increasing noise within each group.
X = np.repeat(factors, 4, axis=1) + rng.normal(size=(1500, 12)) * np.tile([0.1, 0.2, 0.5, 0.6], 3)
y = factors @ [3, 1.5, 1.5] > 0


@pytest.mark.parametrize("method", ["kmeans", "farthest_first", "em"])
def test_correlated_columns_cluster_regardless_of_sign_or_dtype(method):
    frame = pd.DataFrame(X * np.tile([1, -100], 6)).rename(columns=str)
    frame["4"] = pd.qcut(frame["4"], 6, labels=[*"qwerty"]).astype(str)
    fitted = nc.ClusterSelector(method=method, random_state=0).fit(frame, y)
    group_clusters = fitted.clusters_.reshape(3, 4)
    assert (group_clusters == group_clusters[:, :1]).all()
    assert sorted(group_clusters[:, 0]) == [0, 1, 2]
    gains = nc.information_gain(frame, y).reshape(3, 4)
    assert np.array_equal(fitted.support_.reshape(3, 4), gains > np.median(gains, axis=1)[:, None])


def test_options_set_the_selected_count_per_group():
    def count_selected(**options):
        return nc.ClusterSelector(random_state=0, **options).fit(X, y).support_.reshape(3, 4).sum(1)

    assert count_selected(keep=0.2).tolist() == [1, 1, 1]
    assert count_selected(n_clusters=1, keep=1 / 3).tolist() == [4, 0, 0]
    assert count_selected(n_clusters=20).tolist() == [4, 4, 4]
    assert count_selected(n_features_to_select=7).tolist() == [3, 2, 2]


def test_methods_differ_without_separated_groups():
    random_walk = np.cumsum(np.random.default_rng(0).normal(size=(300, 150)), axis=1)
    clusterings = {
        tuple(nc.ClusterSelector(method=method, random_state=0).fit(random_walk, y[:300]).clusters_)
        for method in ("kmeans", "farthest_first", "em")
    }
    assert len(clusterings) == 3


@pytest.mark.parametrize("method", ["kmeans", "farthest_first", "em"])
def test_keeps_half_of_identical_columns(method):
    fitted = nc.ClusterSelector(method=method, random_state=0).fit(X[:, [0] * 8], y)
    assert 4 <= fitted.support_.sum() <= 5

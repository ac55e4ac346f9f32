import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc


@parametrize_with_checks([nc.FarthestFirst()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(5))
def test_centres_and_labels_follow_the_definition(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack(
        [rng.normal(size=(50, 2)) * [1, 1e300], rng.choice(3, 50, p=[0.1, 0.2, 0.7])]
    )
    X[rng.random(X.shape) < 0.1] = np.nan
    fitted = nc.FarthestFirst(5, categorical_features=[2], random_state=seed).fit(X)

    imputed = np.where(np.isnan(X), [*np.nanmean(X[:, :2], axis=0), 2], X)
    differences = (imputed[:, None] - imputed) / np.ptp(imputed, axis=0)
    distances = np.sqrt((differences[..., :2] ** 2).sum(axis=2) + (differences[..., 2] != 0))
    centres = [fitted.center_indices_[0]]
    while len(centres) < 5:
        centres.append(distances[centres].min(axis=0).argmax())
    assert fitted.center_indices_.tolist() == centres
    assert np.array_equal(fitted.labels_, distances[centres].argmin(axis=0))
    assert np.array_equal(fitted.predict(X), fitted.labels_)
    assert fitted.radius_ == pytest.approx(distances[centres].min(axis=0).max())


def test_cluster_count_is_limited_to_the_distinct_rows():
    fitted = nc.FarthestFirst(5, random_state=0).fit([["a"], ["b"], ["a"], ["b"]])
    assert sorted(fitted.labels_) == [0, 0, 1, 1]
    assert len(fitted.cluster_centers_) == 2

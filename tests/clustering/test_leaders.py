import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_iris

import noisecore as nc
from tests.reference.distances import compute_distances, compute_expected_differences
from tests.tables import SEARCHES, make_edge_case_table


def find_reference_leaders(distances, group_ids, threshold):
    leaders, row_leaders = [], []
    for row, group_id in enumerate(group_ids):
        candidates = [
            i for i in leaders if group_ids[i] == group_id and distances[row, i] < threshold - 1e-12
        ]
        if not candidates:
            leaders.append(row)
        row_leaders.append(min(candidates, key=lambda i: round(distances[row, i], 10), default=row))
    return np.array(row_leaders)


@pytest.mark.parametrize("kind", SEARCHES)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("per_class", [False, True])
def test_equals_the_row_by_row_scan(kind, metric, per_class):
    X, y, categorical = make_edge_case_table(kind, n_rows=200, n_columns=4)
    model = nc.LeadersSubleaders(metric=metric, categorical_features=categorical)
    model.fit(X, y if per_class else None)
    distances = compute_distances(compute_expected_differences(X, 0 * y, categorical), metric)
    row_leaders = find_reference_leaders(distances, y * per_class, model.threshold_)
    assert_array_equal(model.leader_indices_[model.labels_], row_leaders)
    row_subleaders = find_reference_leaders(distances, row_leaders, model.subthreshold_)
    assert_array_equal(model.subleader_indices_[model.sublabels_], row_subleaders)


def test_prediction_descends_from_leader_to_subleader():
    X, queries = np.split(np.random.default_rng(0).normal(size=(1400, 3)) * [1, 2, 3], [1200])
    model = nc.LeadersSubleaders(3, 1, scale=False).fit(X)
    assert pdist(X[model.leader_indices_]).min() >= 3
    clusters = cdist(queries, X[model.leader_indices_]).argmin(axis=1)
    assert_array_equal(model.predict(queries), clusters)
    distances = cdist(queries, X[model.subleader_indices_])
    distances[clusters[:, None] != model.labels_[model.subleader_indices_]] = np.inf
    assert_array_equal(model.predict_subcluster(queries), distances.argmin(axis=1))


@pytest.mark.parametrize(("level", "min_accuracy"), [("leader", 0.87), ("subleader", 0.94)])
def test_classification_by_the_nearest_representative(level, min_accuracy):
    X, y = load_iris(return_X_y=True)
    X, names = X + np.random.default_rng(0).normal(size=X.shape) / 100, np.array(list("abc"))[y]
    model = nc.LeadersSubleaders(0.4).fit(X[::2], names[::2])
    rows = 2 * getattr(model, f"{level}_indices_")
    scaled = X / np.ptp(X[::2], axis=0)
    predicted = model.classify(X[1::2], level)
    assert_array_equal(predicted, names[rows[cdist(scaled[1::2], scaled[rows]).argmin(axis=1)]])
    assert np.mean(predicted == names[1::2]) > min_accuracy


def test_errors_name_the_invalid_argument():
    with pytest.raises(ValueError, match="subthreshold"):
        nc.LeadersSubleaders(1, 2).fit([[0], [1]])
    with pytest.raises(ValueError, match="fitted with y"):
        nc.LeadersSubleaders().fit([[0], [1]]).classify([[0]])

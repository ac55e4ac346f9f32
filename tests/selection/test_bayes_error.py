import numpy as np
import pytest

import noisecore as nc
from tests.reference.distances import (
    compute_distances,
    compute_expected_differences,
    compute_knn_weights,
)
from tests.tables import make_edge_case_table


def compute_reference_error(X, y, categorical, compute_weights, balanced):
    distances = compute_distances(compute_expected_differences(X, 0 * y, categorical), "euclidean")
    np.fill_diagonal(distances, np.inf)
    class_weights = 1 / np.bincount(y) if balanced else np.ones(y.max() + 1)
    row_accuracies = []
    for row, label in enumerate(y):
        class_scores = np.bincount(y, compute_weights(distances[row])) * class_weights
        is_max_score = np.isclose(class_scores, class_scores.max(), rtol=1e-9, atol=0)
        row_accuracies.append(is_max_score[label] / is_max_score.sum())
    return 1 - np.average(row_accuracies, weights=class_weights[y])


@pytest.mark.parametrize("kind", ["counts", "missing"])
@pytest.mark.parametrize("balanced", [False, True])
@pytest.mark.parametrize(
    ("parameters", "compute_weights"),
    [
        ({"n_neighbors": 5}, lambda distances: compute_knn_weights(distances, 5)),
        ({"method": "parzen", "bandwidth": 0.1}, lambda distances: np.exp(-50 * distances**2)),
    ],
)
def test_errors_equal_the_reference_leave_one_out_errors(
    kind, balanced, parameters, compute_weights
):
    X, y, categorical = make_edge_case_table(kind, n_rows=60, n_columns=4)
    selector = nc.BayesErrorSelector(
        3, balanced=balanced, categorical_features=categorical, **parameters
    )
    order = selector.fit(X, y).order_.tolist()

    def compute_error(subset):
        return compute_reference_error(
            X[:, subset], y, categorical[subset], compute_weights, balanced
        )

    assert selector.errors_[1:] == pytest.approx(
        [compute_error(order[:size]) for size in (1, 2, 3)]
    )
    candidate_errors = [
        compute_error([*order[:2], column]) for column in range(4) if column not in order[:2]
    ]
    assert selector.errors_[3] == pytest.approx(min(candidate_errors))


@pytest.mark.parametrize("method", ["neighbors", "parzen"])
def test_selects_a_pure_interaction_and_stops_early(method):
    X = np.random.default_rng(0).uniform(-1, 1, (300, 9))
    y = X[:, 2] * X[:, 6] > 0
    selector = nc.BayesErrorSelector(method=method, patience=2).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [2, 6]
    assert len(selector.order_) == 4
    assert selector.errors_[2] < 0.1 < 0.4 < selector.errors_[0]
    assert (np.diff(selector.feature_importances_[np.argsort(selector.ranking_)]) <= 0).all()

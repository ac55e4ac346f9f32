import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import noisecore as nc
from noisecore.ensemble import votes
from noisecore.kernels import vote_matrix
from tests.ensemble.canonical_input import to_canonical_order
from tests.tables import make_edge_case_table


@pytest.fixture(scope="module")
def defects():
    return nc.datasets.make_defects(1000, 5, random_state=0)


class Memorizer(ClassifierMixin, BaseEstimator):
    """Predicts the stored label for a training row, and class 0 for any other row."""

    def fit(self, X, y):
        self.classes_, self.stored_labels_ = np.unique(y), dict(zip(map(bytes, X), y, strict=True))
        return self

    def predict(self, X):
        return np.array([self.stored_labels_.get(bytes(row), 0) for row in X])


@pytest.mark.parametrize("n_folds", [None, 10**9])
def test_votes_equal_reference_loop(n_folds, monkeypatch):
    """``10**9`` folds are leave-one-out, so the oracle does not need the fold assignment."""
    # The vote normalises the weights of the table, and not again those of each partition.
    monkeypatch.setattr("noisecore.learners.kernel_classifier.rescale_small_weights", np.asarray)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    X, y, _ = to_canonical_order(X, X[:, 0] + rng.normal(size=60) > 0)
    weights = rng.permutation(np.tile([0.5, 1, 1.5], 20))
    learners = [
        nc.C45Classifier(),
        nc.OneRClassifier(),
        nc.WeightedStumpClassifier(),
        nc.NeighborsClassifier(3),
        RidgeClassifier(),
    ]
    errors, partitions = vote_matrix(
        X, y, learners, n_partitions=3, n_folds=n_folds, balance=False, sample_weight=weights,
        random_state=0, return_partitions=True,
    )  # fmt: skip
    for partition, position in np.ndindex(3, len(learners)):
        model, in_partition = clone(learners[position]), partitions == partition
        predicted = model.fit(X[in_partition], y[in_partition], weights[in_partition]).predict(X)
        for row in np.flatnonzero(in_partition) if n_folds else []:
            training_mask = in_partition & (np.arange(60) != row)
            predicted[row] = model.fit(
                X[training_mask], y[training_mask], weights[training_mask]
            ).predict(X[[row]])[0]
        np.testing.assert_array_equal(errors[:, partition, position], predicted != y)


def test_no_model_is_trained_on_a_predicted_row_or_its_duplicate():
    X, y, _ = make_edge_case_table("counts")
    errors = vote_matrix(X, y % 2, [Memorizer()], balance=False, random_state=0)
    assert ((y % 2 == 1) == errors[:, :, 0].T).all()


def test_balancing_equalizes_class_error_rates(defects):
    X, y = defects
    # Over seeds, the largest balanced difference is between 0.06 and 0.18.
    for balance, low, high in [(True, 0, 0.2), (False, 0.3, 1)]:
        errors = vote_matrix(X, y, balance=balance, random_state=0)
        rate_differences = np.abs(
            errors[y == 1].mean(axis=(0, 1)) - errors[y == 0].mean(axis=(0, 1))
        )
        assert ((low <= rate_differences) & (rate_differences <= high)).all()


def test_constant_model_abstains():
    X, y, _ = make_edge_case_table("smooth")
    assert not vote_matrix(X, y % 2, [Memorizer()], random_state=0).any()


def test_threads_instruction_sets_and_row_order_change_no_vote(instruction_set):
    X, y, categorical = make_edge_case_table("missing", n_rows=300)
    order = np.random.default_rng(0).permutation(len(X))
    options = {"categorical_features": categorical, "random_state": 3, "n_folds": 3}
    errors = vote_matrix(X[order], y[order], n_jobs=3, **options)
    with nc.kernels.use_instruction_set(nc.kernels.cpu_info()["supported"][0]):
        np.testing.assert_array_equal(errors, vote_matrix(X, y, n_jobs=1, **options)[order])


def test_batch_and_block_sizes_change_no_vote(defects, monkeypatch):
    expected = vote_matrix(*defects, n_folds=2, random_state=0)
    monkeypatch.setattr(votes, "_MAX_BATCH_VALUES", 1)
    monkeypatch.setattr(votes, "_ROWS_PER_BLOCK", 100)
    np.testing.assert_array_equal(vote_matrix(*defects, n_folds=2, random_state=0), expected)


def test_sklearn_classifiers_are_deterministic_and_not_mutated(defects):
    forest = ExtraTreesClassifier(3)
    learners = [forest, KNeighborsClassifier(), nc.ForestClassifier(n_estimators=5)]
    options = {"n_partitions": 2, "n_folds": 2, "random_state": 0}
    errors = vote_matrix(*defects, learners, **options)
    assert (errors.mean(axis=0) < 0.36).all() and errors.any(axis=0).all()
    np.testing.assert_array_equal(errors, vote_matrix(*defects, learners, **options))
    assert forest.random_state is None and not hasattr(forest, "classes_")


def test_pipeline_receives_original_frame_and_labels():
    X = pd.DataFrame({"language": ["c", "ada"] * 30, "loc": range(60)}, index=range(60, 0, -1))
    y = np.where(X["language"] == "c", "faulty", "clean")
    y[0] = "clean"
    pipeline = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["language"])),
        LogisticRegression(class_weight={"faulty": 1.5}),
    )
    errors = vote_matrix(X, y, [pipeline], n_partitions=2, n_folds=2, random_state=0)
    assert errors[0].all() and not errors[1:].any()


@pytest.mark.parametrize("is_nested", [False, True], ids=["direct", "in a native estimator"])
@pytest.mark.parametrize("column", range(3))
def test_third_party_learner_gets_array_columns_in_input_order(column, is_nested):
    X = np.random.default_rng(0).integers(2, size=(200, 3)) * 10 + np.linspace(0, 1, 200)[:, None]
    learner = make_pipeline(make_column_transformer(("passthrough", [column])), RidgeClassifier())
    if is_nested:
        learner = nc.BalancedClassifier(learner, n_folds=2)
    options = {"n_partitions": 2, "n_folds": 2, "balance": False, "random_state": 0}
    assert not vote_matrix(X, X[:, column] > 5, [learner], **options).any()


def test_vote_matrix_equals_the_filters_votes():
    X, y, _ = make_edge_case_table("counts", n_rows=600)
    options = {"n_folds": 2, "random_state": 0}
    expected = nc.MultiplePartitioningFilter(**options).fit(X, y).votes_
    np.testing.assert_array_equal(vote_matrix(X[:, ::-1], -y, **options), expected)


@pytest.mark.parametrize("n_rows", [2, 3, 7])
def test_tables_with_fewer_rows_than_folds(n_rows):
    X, y = np.arange(n_rows)[:, None], np.arange(n_rows) % 2
    assert vote_matrix(X, y, random_state=0).shape == (n_rows, 5, 5)
    assert vote_matrix(X, y, [LogisticRegression()], balance=False, random_state=0).any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learners": []}, "learners must be"),
        ({"learners": "c45"}, "learners must be"),
        ({"learners": ["j48"]}, "one of 'c45'"),
        ({"learners": [OneHotEncoder()]}, "scikit-learn classifier"),
        ({"learners": [nc.C45Classifier(min_leaf=0)]}, "min_leaf"),
        ({"n_partitions": 0}, "n_partitions"),
        ({"n_folds": 1}, "n_folds"),
        ({"balance": "yes"}, "balance"),
    ],
)
def test_invalid_options_raise(defects, options, message):
    with pytest.raises(ValueError, match=message):
        vote_matrix(*defects, **options)

import numpy as np
import pytest
from sklearn.datasets import make_blobs

import noisecore as nc
from tests.shared_data import load_paper_jm1


@pytest.fixture(scope="module")
def defects():
    return nc.datasets.make_defects(1000, 5, random_state=0)


def test_level_and_constraint_change_without_a_refit(defects):
    filter = nc.MultiplePartitioningFilter(max_class_fraction=1, random_state=0).fit(*defects)
    votes = filter.votes_
    vote_counts, is_wrong_in_partition = (
        votes.sum(axis=(1, 2)),
        votes[np.arange(1000), filter.partitions_].all(axis=1),
    )
    assert votes.shape == (1000, 5, 5)
    np.testing.assert_array_equal(filter.noise_scores_, vote_counts / 25)
    np.testing.assert_array_equal(filter.noise_mask_, vote_counts >= 23)
    for level, count in [(13, 13), (0.68, 17), (0.7, 18), (1.0, 25), (1, 1)]:
        np.testing.assert_array_equal(
            filter.set_params(level=level).noise_mask_, vote_counts >= count
        )
        assert filter.level_ == count
    filter.set_params(level=13, cv_constraint=True)
    np.testing.assert_array_equal(filter.noise_mask_, (vote_counts >= 13) & is_wrong_in_partition)
    assert filter.noise_mask_.sum() < (vote_counts >= 13).sum()
    assert filter.votes_ is votes


@pytest.mark.parametrize("level", [0, 26, 1.5, 0.0, True, "all"])
def test_invalid_level_raises(defects, level):
    with pytest.raises(ValueError, match="level"):
        nc.MultiplePartitioningFilter(level=level).fit(*defects)


def test_the_special_cases_equal_the_general_filter(defects):
    def fit_general(learners):
        return nc.MultiplePartitioningFilter(learners, 1, 1.0, random_state=0).fit(*defects)

    ensemble = nc.EnsembleFilter(["c45", "one_r"], random_state=0).fit(*defects)
    single = nc.ClassificationFilter("one_r", random_state=0).fit(*defects)
    np.testing.assert_array_equal(ensemble.noise_mask_, fit_general(["c45", "one_r"]).noise_mask_)
    np.testing.assert_array_equal(single.noise_mask_, fit_general(["one_r"]).noise_mask_)
    assert 0 < ensemble.noise_mask_.sum() < ensemble.set_params(level=1).noise_mask_.sum()


def test_unbalanced_filter_removes_mainly_the_minority_class(defects):
    X, y = defects
    balanced, unbalanced = (
        nc.MultiplePartitioningFilter(balance=balance, random_state=0).fit(X, y).noise_mask_
        for balance in (True, False)
    )
    assert y[balanced].mean() < 0.45
    assert y[unbalanced].mean() > 0.9


@pytest.mark.parametrize("n_classes", [2, 3, 12])
@pytest.mark.parametrize("Filter", [nc.MultiplePartitioningFilter, nc.IterativePartitioningFilter])
def test_flipped_labels_are_detected_and_corrected(Filter, n_classes):
    centers = 8 * np.eye(n_classes)
    X, true_labels = make_blobs(1200, centers=centers, random_state=0)
    y = np.where(np.arange(1200) < 60, (true_labels + 1) % n_classes, true_labels)
    filter = Filter(n_folds=5, random_state=0).fit(X, y)
    assert filter.noise_mask_[:60].mean() > 0.85
    assert filter.noise_mask_[60:].mean() < 0.02
    assert (
        filter.explain(range(60))["suggested_label"].to_numpy() == true_labels[:60]
    ).mean() > 0.95


def test_sample_weight_affects_the_models():
    X, y = np.tile(np.arange(100), 2)[:, None], np.r_[np.arange(100) < 50, np.arange(100) >= 50]
    weights = np.repeat([1, 0.01], 100)
    filter = nc.ClassificationFilter(max_class_fraction=1, random_state=0)
    assert filter.fit(X, y, weights).noise_mask_[100:].mean() > 0.95
    assert filter.fit(X, y, weights[::-1]).noise_mask_[:100].mean() > 0.95


def test_progress_goes_to_stderr_on_request(defects, capsys):
    nc.ClassificationFilter().fit(*defects)
    assert capsys.readouterr() == ("", "")
    nc.ClassificationFilter(verbose=True).fit(*defects)
    assert "training" in capsys.readouterr().err


@pytest.mark.parametrize("seed", range(3))
def test_removal_rates_on_half_of_jm1_match_the_paper(seed):
    X, y = load_paper_jm1()
    half = np.random.default_rng(seed).permutation(len(y))[: len(y) // 2]
    filter = nc.MultiplePartitioningFilter(random_state=seed).fit(X[half], y[half])
    for level, fraction in {23: 0.132, 20: 0.212, 17: 0.261, 13: 0.314}.items():
        removed = filter.set_params(level=level).noise_mask_
        assert removed.mean() == pytest.approx(fraction, abs=0.05)
        assert 0.12 <= y[half][removed].mean() <= 0.30

"""A random column with many levels must not rank above a relevant binary column."""

import itertools

import numpy as np
import pytest
from scipy.stats import hypergeom

import noisecore as nc
from noisecore.kernels.information import compute_chance_information
from tests.reference import information as reference


def make_table(level_count, seed=0, level_effect=0.0):
    rng = np.random.default_rng(seed)
    levels, flag = rng.integers(level_count, size=1000), rng.integers(2, size=1000)
    y = rng.random(1000) < 0.37 + 0.26 * flag + level_effect * (levels % 2 - 0.5)
    return np.column_stack([levels, flag, rng.normal(size=(1000, 3))]), y


@pytest.mark.parametrize("level_count", [20, 100, 1000])
@pytest.mark.parametrize(
    "selector",
    [
        *(nc.InformationSelector(1, method=m) for m in ("mrmr", "jmi", "cmim", "fcbf", "cfs")),
        nc.HybridRankSelector(1, random_state=0),
        nc.HybridRankSelector(1, rankers=["information_gain", "chi_square"]),
    ],
    ids=str,
)
def test_the_flag_ranks_first(selector, level_count):
    for seed in range(3):
        selector.set_params(categorical_features=[0]).fit(*make_table(level_count, seed))
        assert selector.ranking_[1] == 1


@pytest.mark.parametrize(("level_count", "level_effect"), [(20, 0), (1000, 0), (100, 0.6)])
def test_boruta_confirms_the_flag_and_only_relevant_levels(level_count, level_effect):
    selector = nc.Boruta(categorical_features=[0], max_iter=25, random_state=0)
    selector.fit(*make_table(level_count, level_effect=level_effect))
    assert selector.confirmed_.tolist() == [level_effect > 0, True, False, False, False]


@pytest.mark.parametrize("method", ["mrmr", "jmi", "cmim"])
def test_later_steps_keep_relevant_levels_and_skip_random_ones(method):
    X, y = make_table(100, level_effect=0.6)
    X[:, 2] = np.random.default_rng(1).integers(200, size=1000)
    selector = nc.InformationSelector(2, method=method, categorical_features=[0, 2]).fit(X, y)
    assert selector.ranking_[0] == 1
    assert selector.ranking_[1] < selector.ranking_[2]


def test_chance_information_is_the_mean_over_all_permutations():
    x, y = np.array([0, 0, 0, 0, 1, 1, 2]), np.array([0, 0, 0, 0, 0, 1, 2])
    permutations = set(itertools.permutations(y))
    expected = np.mean([reference.compute_information(x, np.array(p)) for p in permutations])
    assert compute_chance_information(np.bincount(x), np.bincount(y)).sum() == pytest.approx(
        expected
    )


@pytest.mark.parametrize("level_count", [1, 7, 40, 500, 4000])
def test_chance_information_matches_the_hypergeometric_sum(level_count):
    other_counts, counts = np.array([30, 970, 4000]), np.arange(1, level_count + 1)[:, None]
    terms = counts / 5000 * np.log2(counts * 5000 / (level_count * other_counts))
    expected = np.sum(hypergeom.pmf(counts, 5000, other_counts, level_count) * terms)
    bits = compute_chance_information(np.array([level_count]), other_counts)
    assert bits == pytest.approx([expected], rel=0.01)

"""The contingency and boosting kernels, against slow and obvious versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2_contingency

from noisecore.kernels.subsets import (
    BoostingOptions,
    LevelTable,
    compute_association,
    fit_boosting,
    standardize_targets,
)

LEVEL_COUNT = 5


def make_table(generator, row_count=300):
    """Return two numeric columns and a categorical one. The last level means missing."""
    levels = generator.integers(LEVEL_COUNT, size=(3, row_count), dtype=np.uint8)
    return LevelTable(levels, np.full(3, LEVEL_COUNT, np.int32), np.array([False, False, True]))


@pytest.mark.parametrize("partner", [None, 2])
def test_association_with_two_classes_is_pearson_chi_square(partner):
    generator = np.random.default_rng(0)
    table, weights = make_table(generator), generator.integers(4, size=300).astype(float)
    labels = generator.random(300) < 0.2 + 0.1 * table.levels[0]
    targets = standardize_targets(labels[:, None].astype(float), weights)
    actual = compute_association(table, targets, weights, [0, 1], partner)
    for column in (0, 1):
        counts = np.zeros((LEVEL_COUNT**2, 2))
        other = 0 if partner is None else table.levels[partner]
        np.add.at(counts, (table.levels[column] + LEVEL_COUNT * other, labels.astype(int)), weights)
        expected = chi2_contingency(counts[counts.any(axis=1)], correction=False)
        assert actual.chi_square[column] == pytest.approx(expected.statistic)
        assert actual.p_values[column] == pytest.approx(expected.pvalue)


def grow_tree(table, gradients, hessians, rows, depth, options, noise_gain):
    """Return the pruned tree's net gain, and its leaf value for each row in the mask ``rows``."""

    def score_leaf(mask):
        return (gradients[mask].sum(0) ** 2 / (hessians[mask].sum(0) + options.l2_penalty)).sum()

    candidates = []
    for levels, is_categorical in zip(table.levels, table.is_categorical, strict=True):
        present = np.unique(levels[rows & (hessians[:, 0] > 0)]).tolist()
        orders = [present, present[-1:] + present[:-1]] if LEVEL_COUNT - 1 in present else [present]
        degrees = gradients.shape[1] * (len(present) - 1 if is_categorical else 1)
        if is_categorical and present:
            sums, sizes = (
                np.array([terms[rows & (levels == level)].sum(0) for level in present])
                for terms in (gradients, hessians)
            )
            output = (sums**2 / (sizes + options.l2_penalty)).sum(0).argmax()
            orders = [np.array(present)[np.argsort((sums / sizes)[:, output])]]
        for order in orders:
            for length in range(1, len(order) if depth else 0):
                left = rows & np.isin(levels, order[:length])
                gain = score_leaf(left) + score_leaf(rows & ~left) - score_leaf(rows)
                candidates.append((gain - noise_gain * (options.split_penalty + degrees), left))
    if candidates:
        gain, left = max(candidates, key=lambda candidate: candidate[0])
        (left_gain, left_values), (right_gain, right_values) = (
            grow_tree(table, gradients, hessians, child, depth - 1, options, noise_gain)
            for child in (left, rows & ~left)
        )
        if gain + left_gain + right_gain > 0:
            return gain + left_gain + right_gain, left_values + right_values
    return 0, rows[:, None] * gradients[rows].sum(0) / (hessians[rows].sum(0) + options.l2_penalty)


def fit_boosting_slowly(table, targets, weights, options):
    predictions = np.tile(np.average(targets, axis=0, weights=weights), (len(targets), 1))
    for _ in range(options.max_rounds):
        variances = predictions * (1 - predictions) if options.is_logistic else 1 + 0 * targets
        gradients, hessians = weights[:, None] * [targets - predictions, variances]
        noise_gain, rows = (gradients**2).sum() / hessians.sum(), np.ones(len(targets), bool)
        gain, values = grow_tree(
            table, gradients, hessians, rows, options.max_depth, options, noise_gain
        )
        if not gain:
            break
        steps = options.learning_rate * values
        if options.is_logistic:
            steps = np.clip(steps, -1.5, 1.5)
            odds = predictions / (1 - predictions) * (2 + steps) / (2 - steps)
            predictions = odds / (1 + odds)
        else:
            predictions = predictions + steps
    return predictions


@pytest.mark.parametrize("output_count", [1, 3])
@pytest.mark.parametrize("is_logistic", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_boosting_matches_the_oracle(seed, is_logistic, output_count):
    generator = np.random.default_rng(seed)
    table = make_table(generator, 600)
    signal = (table.levels[0] % 4 < 2) * (table.levels[2] % 2) + 0.2 * table.levels[1]
    targets = (signal[:, None] + generator.normal(0, 0.5, (600, output_count)) > 0.6).astype(float)
    weights = generator.uniform(0.5, 2, 600) * (np.arange(600) % 7 > 0)
    options = BoostingOptions(is_logistic, 3, 8, 2, 0.5, 4)
    predictions, gains = fit_boosting(table, targets, weights, options)
    assert_allclose(predictions, fit_boosting_slowly(table, targets, weights, options), rtol=1e-9)
    assert (gains > 0).all()


def test_level_outside_its_column_is_rejected():
    table = make_table(np.random.default_rng(0))
    table.levels[1, 7] = LEVEL_COUNT
    with pytest.raises(ValueError, match="n_levels"):
        compute_association(table, np.zeros((300, 1)), np.ones(300))

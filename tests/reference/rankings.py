"""Reference implementations of the distances and aggregation methods. NaN is absent."""

from itertools import combinations, permutations, product

import numpy as np
from scipy.stats import binom, rankdata


def make_random_ranks(seed, n_lists, n_items, ties=False, partial=False):
    generator = np.random.default_rng(seed)
    if ties:
        ranks = generator.integers(1, n_items // 2 + 2, (n_lists, n_items)).astype(float)
    else:
        ranks = generator.random((n_lists, n_items)).argsort(axis=1) + 1.0
    if partial:
        absent = generator.random(ranks.shape) < 0.3
        absent[np.arange(n_lists), generator.integers(n_items, size=n_lists)] = False
        ranks[absent] = np.nan
    return ranks


def apply_absent_policy(ranks, absent):
    return np.nan_to_num(ranks, nan=1e9) if absent == "last" else np.asarray(ranks, float)


def compute_kendall_distance(a, b, penalty=0.5):
    distance = 0.0
    for i, j in combinations(np.flatnonzero(~np.isnan(a + b)), 2):
        first, second = np.sign(a[i] - a[j]), np.sign(b[i] - b[j])
        if first != second:
            distance += 1 if first and second else penalty
    return distance


def compute_preferences(ranks, weights):
    """Element [a, b] is the total weight of the lists that rank a above b."""
    return sum(weight * np.less.outer(row, row) for row, weight in zip(ranks, weights, strict=True))


def compute_kendall_costs(candidates, ranks, weights, penalty=0.5):
    """Return each complete candidate's summed Kendall distance, computed pair by pair."""
    candidates = np.atleast_2d(candidates)
    total = np.zeros(len(candidates))
    for i, j in combinations(range(ranks.shape[1]), 2):
        candidate_signs, list_signs = (
            np.sign(candidates[:, [i]] - candidates[:, [j]]),
            np.sign(ranks[:, i] - ranks[:, j]),
        )
        is_compared = ~np.isnan(list_signs)
        total += (
            is_compared
            * (
                (candidate_signs * list_signs < 0)
                + penalty * ((candidate_signs == 0) != (list_signs == 0))
            )
        ) @ weights
    return total


def compute_min_cost(ranks, weights, penalty=0.5, ties=False):
    n = ranks.shape[1]
    candidates = product(range(n), repeat=n) if ties else permutations(range(n))
    return compute_kendall_costs(np.array(list(candidates)), ranks, weights, penalty).min()


def compute_borda_scores(ranks, weights):
    wins = compute_preferences(ranks, weights)
    undecided = weights.sum() - wins - wins.T
    np.fill_diagonal(undecided, 0)
    return (wins + undecided / 2).sum(axis=1)


def compute_copeland_scores(ranks, weights):
    wins = compute_preferences(ranks, weights)
    return (wins > wins.T).sum(axis=1) + ((wins == wins.T).sum(axis=1) - 1) / 2


def compute_schulze_scores(ranks, weights):
    wins = compute_preferences(ranks, weights)
    widths = np.where(wins > wins.T, wins, 0)
    for pivot in range(len(widths)):
        widths = np.maximum(widths, np.minimum.outer(widths[:, pivot], widths[pivot]))
    return (widths > widths.T).sum(axis=1)


def compute_rra_scores(ranks, absent):
    normalized_ranks = rankdata(ranks, axis=1, nan_policy="omit")
    if absent == "last":
        normalized_ranks = np.nan_to_num(normalized_ranks / ranks.shape[1], nan=1)
    else:
        normalized_ranks /= (~np.isnan(ranks)).sum(axis=1, keepdims=True)
    scores = []
    for column in normalized_ranks.T:
        observed = np.sort(column[~np.isnan(column)])
        p_values = [binom.sf(k, len(observed), rank) for k, rank in enumerate(observed)]
        scores.append(min(1, len(observed) * min(p_values)) if p_values else 1)
    return np.array(scores)


def compute_footrule_costs(candidates, ranks, weights):
    positions = rankdata(ranks, axis=1, nan_policy="omit")
    lengths = (~np.isnan(ranks)).sum(axis=1, keepdims=True)
    rescaled = (positions - 0.5) / lengths * ranks.shape[1] + 0.5
    return np.nansum(abs(np.atleast_2d(candidates)[:, None] - rescaled), axis=2) @ weights


def compute_transition_matrix(chain, ranks, weights):
    n = ranks.shape[1]
    wins = compute_preferences(ranks, weights)
    transitions = np.zeros((n, n))
    for a in range(n):
        ranking_lists = [
            (row, w) for row, w in zip(ranks, weights, strict=True) if not np.isnan(row[a])
        ]
        total = sum(weight for _, weight in ranking_lists)
        for row, weight in ranking_lists:
            if chain == "mc1":
                pooled = sum(w * (other <= other[a]).sum() for other, w in ranking_lists)
                transitions[a] += weight * (row <= row[a]) / pooled
            elif chain == "mc2":
                transitions[a] += weight / total * (row <= row[a]) / (row <= row[a]).sum()
            elif chain == "mc3":
                transitions[a] += weight / total * (row < row[a]) / (~np.isnan(row)).sum()
        if chain == "mc4":
            transitions[a] = (wins[:, a] > wins[a]) / n
        transitions[a, a] += 1 - transitions[a].sum()
    return transitions


def compute_stationary_distribution(chain, ranks, weights, teleport=0.15):
    transitions = (1 - teleport) * compute_transition_matrix(
        chain, ranks, weights
    ) + teleport / ranks.shape[1]
    values, vectors = np.linalg.eig(transitions.T)
    vector = vectors[:, values.real.argmax()].real
    return vector / vector.sum()

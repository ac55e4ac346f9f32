"""Searches for a set of columns by mutual information. Ties are broken by column index.

Each search starts from the columns in ``fixed``, and never removes them.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.information import (
    ROUNDING_TOLERANCE,
    DiscreteColumns,
    DiscreteVariable,
    add_chance_margin,
)
from noisecore.parallel import raise_if_cancelled
from noisecore.table import Labels

GREEDY_METHODS = ("mrmr", "jmi", "cmim")
_CFS_N_ITER_NO_CHANGE = 5
# Lower-ranked subsets would not be expanded before the search stops.
_CFS_BEAM_WIDTH = _CFS_N_ITER_NO_CHANGE

Scores = NDArray[np.float64]


def search_forward(
    method: str,
    columns: DiscreteColumns,
    labels: Labels,
    relevance: Scores,
    max_count: int,
    fixed: Sequence[int],
) -> tuple[list[int], Scores]:
    """Return up to ``max_count`` columns in selection order, and the others' last criterion.

    Over the selected columns S, a candidate X scores I(X;Y) - mean I(X;S) in mRMR,
    mean I(X;Y|S) in JMI, and the minimum of I(X;Y) and each I(X;Y|S) in CMIM.
    """
    selected: list[int] = []
    # Exclude constant columns, whose zero redundancy would rank them too high.
    remaining = np.flatnonzero(columns.entropies > 0)
    merits, criterion_sums = relevance.copy(), np.zeros(columns.n_columns)
    while len(selected) < len(fixed) or (len(remaining) and len(selected) < max_count):
        raise_if_cancelled()
        if len(selected) < len(fixed):
            selected.append(fixed[len(selected)])
        else:
            candidate_merits = merits[remaining]
            is_best = candidate_merits >= candidate_merits.max() - ROUNDING_TOLERANCE
            selected.append(int(remaining[is_best.argmax()]))
        remaining = remaining[remaining != selected[-1]]
        last_selected = columns.get_column(selected[-1])
        if method == "mrmr":
            criterion_sums[remaining] += columns.compute_redundancy(last_selected, remaining)
            merits = relevance - criterion_sums / len(selected)
            continue
        joint_with_class = DiscreteVariable.from_levels(
            last_selected.levels.astype(np.int32) * labels.n_classes + labels.codes
        )
        conditional_information = columns.compute_mutual_information(joint_with_class, remaining)
        conditional_information -= columns.compute_mutual_information(last_selected, remaining)
        chance_bits = columns.compute_chance_information(joint_with_class, remaining)
        chance_bits -= columns.compute_chance_information(last_selected, remaining)
        conditional_information -= add_chance_margin(chance_bits, columns.n_rows)
        if method == "jmi":
            criterion_sums[remaining] += conditional_information
            merits = criterion_sums / len(selected)
        else:
            merits[remaining] = np.minimum(merits[remaining], conditional_information)
    return selected, merits


def search_fcbf(
    columns: DiscreteColumns, relevance: Scores, threshold: float, fixed: Sequence[int]
) -> list[int]:
    """Repeatedly select the most relevant column and drop the columns that are redundant with it.

    A column is redundant if their symmetric uncertainty is at least its ``relevance``.
    """
    selected: list[int] = []
    remaining = np.argsort(-relevance, kind="stable")[: np.count_nonzero(relevance > threshold)]
    while len(selected) < len(fixed) or len(remaining):
        column = fixed[len(selected)] if len(selected) < len(fixed) else int(remaining[0])
        selected.append(column)
        remaining = remaining[remaining != column]
        redundancy = columns.compute_symmetric_uncertainty(columns.get_column(column), remaining)
        remaining = remaining[redundancy < relevance[remaining] - ROUNDING_TOLERANCE]
    return selected


def search_cfs(columns: DiscreteColumns, relevance: Scores, fixed: Sequence[int]) -> list[int]:
    """Best-first search for the maximum merit, until five expansions bring no improvement.

    The merit of k columns is their summed relevance over sqrt(k + 2 x their summed redundancy).
    """
    relevant_columns = np.union1d(np.flatnonzero(relevance > 0), fixed).astype(np.intp)
    gains = np.maximum(relevance[relevant_columns], 0)

    @cache
    def compute_redundancy(member: int) -> Scores:
        member_column = columns.get_column(relevant_columns[member])
        return columns.compute_symmetric_uncertainty(member_column, relevant_columns)

    best_subset = tuple(np.searchsorted(relevant_columns, fixed).tolist())
    squared_denominator = len(fixed) + 2.0 * sum(
        compute_redundancy(first)[second] for first, second in combinations(best_subset, 2)
    )
    best_merit = gains[list(best_subset)].sum() / np.sqrt(squared_denominator or 1)
    no_change_count = 0
    # Each entry has a merit, the square of that merit's denominator, and the set.
    frontier = [(best_merit, squared_denominator, best_subset)]
    visited: set[frozenset[int]] = set()
    while frontier and no_change_count < _CFS_N_ITER_NO_CHANGE:
        _, squared_denominator, subset = frontier.pop(0)
        squared_denominators = np.full(len(relevant_columns), squared_denominator + 1)
        for member in subset:
            squared_denominators += 2 * compute_redundancy(member)
        merits = (gains[list(subset)].sum() + gains) / np.sqrt(squared_denominators)

        no_change_count += 1
        candidates = np.argsort(-merits, kind="stable")
        for candidate in candidates[~np.isin(candidates, subset)][:_CFS_BEAM_WIDTH].tolist():
            extended_subset = (*subset, candidate)
            if frozenset(extended_subset) not in visited:
                visited.add(frozenset(extended_subset))
                frontier.append(
                    (merits[candidate], squared_denominators[candidate], extended_subset)
                )
                if merits[candidate] > best_merit + ROUNDING_TOLERANCE:
                    best_subset, best_merit, no_change_count = extended_subset, merits[candidate], 0
        frontier = sorted(frontier, key=lambda entry: -entry[0])[:_CFS_BEAM_WIDTH]
    return relevant_columns[list(best_subset)].tolist()

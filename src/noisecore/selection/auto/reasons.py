"""Explain why each column was dropped."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from noisecore.kernels.binning import BinnedTable
from noisecore.kernels.information import DiscreteColumns
from noisecore.kernels.subsets import Association
from noisecore.selection.auto.problem import Problem

_FALSE_DISCOVERY_RATE = 0.01
# A column without a main effect is redundant if a selected one has this much of its entropy.
_MIN_SHARED_ENTROPY = 0.25
# Each costs a pass over the table.
_MAX_PARTNERS = 64


def find_informative_columns(problem: Problem) -> NDArray[np.bool_]:
    """For every column: whether it has a significant main effect or interaction."""
    q_values = false_discovery_control(problem.test_columns().p_values)
    is_informative = np.atleast_1d(q_values < _FALSE_DISCOVERY_RATE)
    is_informative[[column for pair in problem.interactions for column in pair]] = True
    return is_informative


def explain_columns(
    problem: Problem, selected: NDArray[np.intp], n_jobs: int | None
) -> tuple[NDArray[np.str_], NDArray[np.intp]]:
    """Return each column's decision, and the selected column that makes it redundant, or -1."""
    marginal = problem.test_columns()
    is_informative = find_informative_columns(problem)
    residual = problem.test_columns(problem.fit_model(selected)[0])
    is_explained = residual.excess < marginal.excess / 2
    partners, shared_entropy = _find_partners(problem, selected[:_MAX_PARTNERS], n_jobs)
    is_redundant = (shared_entropy >= _MIN_SHARED_ENTROPY) | (
        is_informative & is_explained & (shared_entropy > 0)
    )
    is_selected = np.isin(np.arange(len(partners)), selected)
    decisions = np.select(
        [is_selected, is_redundant, is_informative],
        ["selected", "redundant", "weak"],
        "uninformative",
    )
    return decisions, np.where(is_redundant & ~is_selected, partners, -1)


def _find_partners(
    problem: Problem, selected: NDArray[np.intp], n_jobs: int | None
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return the selected column that shares the largest fraction of each column's entropy.

    Also return that fraction, which counts only the mutual information beyond chance.
    """
    table = problem.coarse_table
    columns = DiscreteColumns(
        BinnedTable(table.levels.T, table.n_levels - 1, table.is_categorical), n_jobs
    )
    # The G statistic is this times the mutual information in bits.
    scale = 2 * np.log(2) * columns.n_rows
    partners, best_excess = np.full(table.n_columns, -1), np.zeros(table.n_columns)
    degrees = columns.n_levels - 1.0
    for column in selected.tolist():
        statistic = scale * columns.compute_mutual_information(columns.get_column(column))
        excess = Association(statistic, degrees * degrees[column]).excess
        partners[excess > best_excess] = column
        best_excess = np.maximum(best_excess, excess)
    return partners, best_excess / np.maximum(scale * columns.entropies, 1)

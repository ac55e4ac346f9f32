"""Forward selection: add the column, or the interacting pair, that lowers a model's loss most."""

from dataclasses import replace
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.subsets import Floats
from noisecore.selection.auto.problem import ModelSize, Problem

# The first steps try every candidate. Later ones matter less and cost more, so they use one
# halving and two shortlists: by the order of the candidates, and by the residuals.
_EXHAUSTIVE_STEPS, _SHORTLIST_LENGTH = 3, 3
_MAX_STEPS = 16
# The search ends when a step adds less than this fraction of the gain so far.
_MIN_RELATIVE_GAIN = 0.005
# Averaging models of half of the rows makes the choice between similar columns less noisy.
_HALVINGS = 2
_MIN_DEPTH, _MAX_DEPTH = 2, 4


def search_forward(
    problem: Problem, fixed: list[int], candidates: list[int], generator: np.random.Generator
) -> list[int]:
    """Return ``fixed`` and then the columns in the order of entry. ``candidates`` is best first."""
    halves = [mask for _ in range(_HALVINGS) for mask in problem.make_test_masks(2, generator)]
    selected, evaluations = list(fixed), dict[tuple[int, ModelSize], tuple[float, Floats]]()
    for step in range(_MAX_STEPS):
        remaining = [column for column in candidates if column not in selected]
        if len(remaining) < 2 or not halves:
            break
        if step == _EXHAUSTIVE_STEPS:
            halves = halves[:2]
        depth = min(max(len(selected), _MIN_DEPTH), _MAX_DEPTH)
        size = ModelSize(max_rounds=6, max_depth=depth, learning_rate=0.5, split_penalty=2)
        # The previous step has evaluated this subset, unless the halves or the depth have changed.
        key = len(halves), size
        current_loss, predictions = evaluations.get(key) or _evaluate_subset(
            problem, halves, selected, size
        )
        if step == 0:
            initial_loss = current_loss
        if step >= _EXHAUSTIVE_STEPS:
            subproblem = replace(problem, coarse_table=problem.coarse_table.take_columns(remaining))
            by_residual = np.argsort(-subproblem.test_columns(predictions).excess, stable=True)
            positions = np.union1d(by_residual[:_SHORTLIST_LENGTH], range(_SHORTLIST_LENGTH))
            remaining = [remaining[i] for i in positions if i < len(remaining)]
        moves = [[column] for column in remaining]
        moves += [[c for c in pair if c not in selected] for pair in problem.interactions]
        moves = [move for index, move in enumerate(moves) if move and move not in moves[:index]]
        results = (
            (move, _evaluate_subset(problem, halves, selected + move, size)) for move in moves
        )
        gains = (((current_loss - result[0]) / len(move), move, result) for move, result in results)
        gain, best_move, best_result = max(gains, key=itemgetter(0))
        if gain <= _MIN_RELATIVE_GAIN * (initial_loss - current_loss):
            break
        selected, evaluations = selected + best_move, {key: best_result}
    return selected


def _evaluate_subset(
    problem: Problem, halves: list[NDArray[np.bool_]], columns: list[int], size: ModelSize
) -> tuple[float, Floats]:
    """Return the loss and the predictions of the mean of the models of the ``halves``."""
    predictions = np.zeros_like(problem.targets)
    for half in halves:
        # With groups, only held-out rows show that a column merely identifies the group.
        factors = 2 * ~half[:, None] if problem.has_groups else 1
        predictions += factors * problem.keep_rows(half).fit_model(columns, size)[0]
    predictions /= len(halves)
    rows = np.flatnonzero(problem.weights)
    loss = (problem.compute_losses(predictions, rows) * problem.weights[rows]).sum()
    return float(loss), predictions

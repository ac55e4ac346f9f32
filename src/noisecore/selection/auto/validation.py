"""Choose the ranker and the number of columns on rows that the rankings did not see."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from noisecore.kernels.subsets import Floats
from noisecore.parallel import map_blocks
from noisecore.selection.auto.problem import Problem
from noisecore.selection.auto.rankers import RANKERS, Rankings

_COMPARISON_SIZES = (2, 4, 8, 16)
# Another ranker must beat the default by so many standard errors, and by this fraction.
_MIN_STANDARD_ERRORS, _MIN_RELATIVE_ADVANTAGE = 2, 0.01
# Above this size, the curve ends after two sizes without an improvement.
_MIN_CURVE_SIZE = 32

type _Subset = tuple[int, tuple[int, ...]]


class ValidationCurve(NamedTuple):
    sizes: NDArray[np.intp]
    scores: Floats
    standard_errors: Floats
    difference_errors: Floats
    """Sizes x sizes: the standard error of the difference between two scores."""


class Validator:
    """Scores the best columns of each fold's rankings on that fold's held-out rows."""

    def __init__(
        self,
        problem: Problem,
        test_masks: NDArray[np.bool_],
        rankings: list[Rankings],
        n_jobs: int | None,
    ) -> None:
        self._problem, self._test_masks, self._rankings = problem, test_masks, rankings
        self._n_jobs = n_jobs
        self._fold_problems = [
            replace(problem.keep_rows(~mask), interactions=fold_rankings.interactions)
            for mask, fold_rankings in zip(test_masks, rankings, strict=True)
        ]
        self._losses: dict[_Subset, Floats] = {}
        self._baseline = self._compute_unit_losses(RANKERS[0], [0])[0]
        self._total_loss = self._baseline.sum() or 1.0

    def choose_ranker(self, fixed_count: int) -> tuple[str, dict[str, float]]:
        """Return the ranker to use, and each ranker's mean score over a few sizes."""
        n_columns = self._problem.table.n_columns
        sizes = [fixed_count + size for size in _COMPARISON_SIZES if fixed_count + size < n_columns]
        sizes = sizes or [min(fixed_count + 1, n_columns)]
        losses = np.array([self._compute_unit_losses(name, sizes).mean(axis=0) for name in RANKERS])
        advantages = losses[0] - losses
        totals = advantages.sum(axis=1)
        is_better = totals > np.maximum(
            _MIN_STANDARD_ERRORS * _compute_standard_errors(advantages),
            _MIN_RELATIVE_ADVANTAGE * abs((self._baseline - losses[0]).sum()),
        )
        scores = (self._baseline - losses).sum(axis=1) / self._total_loss
        return RANKERS[np.argmax(totals * is_better)], dict(
            zip(RANKERS, scores.tolist(), strict=True)
        )

    def compute_curve(self, ranker: str, min_size: int, required_size: int) -> ValidationCurve:
        """Score growing subsets, from ``min_size`` columns, and one of ``required_size``."""
        # A model gains nothing from more columns than half of the rows.
        row_limit = min_size + max(_MIN_CURVE_SIZE, len(self._problem.weights) // 2)
        max_size = min(self._problem.table.n_columns, row_limit)
        sizes = [min_size]
        while sizes[-1] < max_size:
            if sizes[-1] >= min_size + _MIN_CURVE_SIZE:
                totals = self._compute_unit_losses(ranker, sizes).sum(axis=1)
                if totals.argmin() < len(sizes) - 2:
                    break
            added = sizes[-1] - min_size
            step = added // 2 if added >= _MIN_CURVE_SIZE else max(1, added // 4)
            sizes.append(min(sizes[-1] + step, max_size))
        sizes = sorted({*sizes, required_size})
        gains = (self._baseline - self._compute_unit_losses(ranker, sizes)) / self._total_loss
        return ValidationCurve(
            np.array(sizes),
            gains.sum(axis=1),
            _compute_standard_errors(gains),
            np.array([_compute_standard_errors(gains - row) for row in gains]),
        )

    def _compute_unit_losses(self, ranker: str, sizes: list[int]) -> Floats:
        """Return sizes x units: the weighted held-out loss."""
        subsets = [
            [
                (fold, tuple(np.sort(rankings.orders[ranker][:size]).tolist()))
                for fold, rankings in enumerate(self._rankings)
            ]
            for size in sizes
        ]
        pending = [subset for row in subsets for subset in row if subset not in self._losses]
        shared_args = self._fold_problems, self._test_masks
        results = map_blocks(_compute_fold_losses, pending, *shared_args, n_jobs=self._n_jobs)
        self._losses.update(zip(pending, results, strict=True))
        rows = np.nonzero(self._test_masks)[1]
        units, weights = self._problem.units[rows], self._problem.weights[rows]
        return np.array(
            [
                np.bincount(units, weights * np.concatenate([self._losses[key] for key in row]))
                for row in subsets
            ]
        )


def choose_size(curve: ValidationCurve, tolerance: float, informative_count: int) -> int:
    """Return the smallest size that loses at most the fraction ``tolerance`` of the best score.

    Dropping one of the ``informative_count`` columns related to the target needs more evidence:
    the loss against every larger size must be within the tolerance by one standard error.
    """
    sizes, scores = curve.sizes, curve.scores
    if scores.max() <= 0:
        return int(sizes[0])
    max_loss = tolerance * scores.max()
    likely_size = sizes[np.argmax(scores >= scores.max() - max_loss)]
    loss_bounds = np.triu(scores - scores[:, None] + curve.difference_errors).max(axis=1)
    safe_size = sizes[np.argmax(loss_bounds <= max_loss)]
    return int(max(likely_size, min(safe_size, informative_count)))


def _compute_fold_losses(
    problems: list[Problem], test_masks: NDArray[np.bool_], subset: _Subset
) -> Floats:
    fold, columns = subset
    problem, rows = problems[fold], np.flatnonzero(test_masks[fold])
    return problem.compute_losses(problem.fit_model(columns)[0], rows)


def _compute_standard_errors(terms: Floats) -> Floats:
    """Return the standard error of each row's sum."""
    return terms.std(axis=1, ddof=1) * np.sqrt(terms.shape[1])

"""Each treatment's effect on each measure: its interval, and gain, harm or not shown."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from noisecore.evaluation.conclusion import GAIN, HARM, NOT_SHOWN, POSSIBLE_HARM_REASON
from noisecore.evaluation.costs import divide_or_nan
from noisecore.evaluation.measures import Measure

_TOLERANCE = 1e-12
_EXCESS_ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class SplitDesign:
    """What an interval needs to know of the splits. Each array has one entry per split."""

    weights: NDArray[np.float64]
    size_ratios: NDArray[np.float64]
    """The test rows divided by the training rows."""
    unit_counts: NDArray[np.intp]
    """The number of independent units from which the halves of the test rows are drawn."""

    def compute_mean(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Average over the splits, on axis 0, without those in which the measure is undefined."""
        weights = np.isfinite(values).T * self.weights
        totals = (np.where(weights > 0, values.T, 0) * weights).sum(axis=-1)
        return divide_or_nan(totals, weights.sum(axis=-1)).T

    def compute_interval(self, differences: NDArray[np.float64], alpha: float) -> tuple[float, ...]:
        """Return the mean difference, and the half-width of its ``1 - alpha`` interval.

        ``differences`` is splits x subsets: all test rows, then random halves of them. The
        variance of one split is the larger of two estimates: between the splits, which includes
        the variation of the models, and between the halves, which has more degrees of freedom.
        Nadeau and Bengio's term ``size_ratios`` allows for the training rows that splits share.
        """
        is_defined = np.isfinite(differences[:, 0])
        if not is_defined.any():
            return math.nan, math.nan
        values, weights = differences[is_defined, 0], self.weights[is_defined]
        weights, split_count = weights / weights.sum(), len(values)
        mean = float(np.sum(weights * values))

        deviations = differences[is_defined, 1:] - values[:, None]
        deviations = deviations[np.isfinite(deviations)]
        unit_df = np.maximum(self.unit_counts[is_defined] - 1, 0).sum()
        within = between = inverse_df = 0.0
        if len(deviations) and unit_df:
            within = float(np.mean(deviations**2))
            inverse_df = 1 / len(deviations) + 1 / unit_df
        elif split_count == 1:
            return mean, math.inf
        if split_count > 1:
            between = float(np.sum(weights * (values - mean) ** 2) / (1 - np.sum(weights**2)))
        if not (variance := max(within, between)):
            return mean, 0.0
        # Satterthwaite's approximation. Only the part of ``between`` that the sampling of test
        # rows cannot explain has the few degrees of freedom of the splits.
        split_df = max(split_count - 1, 1)
        excess = max(0, between - within * stats.chi2.isf(_EXCESS_ALPHA, split_df) / split_df)
        df = variance**2 / ((variance - excess) ** 2 * inverse_df + excess**2 / split_df)
        factor = np.sum(weights**2) + self.size_ratios[is_defined].mean()
        return mean, float(stats.t.isf(alpha / 2, df) * math.sqrt(factor * variance))


def estimate_effect(
    measure: Measure,
    design: SplitDesign,
    treated: NDArray[np.float64],
    untreated: NDArray[np.float64],
    baselines: dict[str, NDArray[np.float64]],
    alpha: float,
    comparison_count: int,
) -> dict[str, Any]:
    """Return a row of ``Comparison.effects`` from scores of shape (n_splits, n_subsets).

    A gain must also hold against every untrained baseline. Without that rule, a treatment that
    only makes the model nearly constant would gain on random labels.
    """
    sign = -1 if measure.is_lower_better else 1
    differences, corrected_alpha = sign * (treated - untreated), alpha / comparison_count
    gain, margin = design.compute_interval(differences, corrected_alpha)
    outcome, reason = NOT_SHOWN, "within chance"
    if math.isnan(gain):
        reason = "undefined on the test rows"
    elif gain + margin < -_TOLERANCE:
        outcome, reason = HARM, "worse than no filter"
    elif sum(design.compute_interval(differences, alpha)) < -_TOLERANCE:
        reason = POSSIBLE_HARM_REASON
    elif gain - margin > _TOLERANCE:
        outcome, reason = GAIN, "better than no filter"
        for name, scores in baselines.items():
            advantage, baseline_margin = design.compute_interval(
                sign * (treated - scores), corrected_alpha
            )
            if not advantage - baseline_margin > _TOLERANCE:
                outcome = NOT_SHOWN
                reason = f"better than no filter, but not shown to beat '{name}'"
    return {
        "score": float(design.compute_mean(treated[:, 0])),
        "untreated": float(design.compute_mean(untreated[:, 0])),
        "gain": gain + 0.0,
        "low": gain - margin + 0.0,
        "high": gain + margin + 0.0,
        "outcome": outcome,
        "reason": reason,
    }

"""The probability that a label is wrong, before any label has been verified.

Where the true classes are nearly separable, the noise model identifies the errors. Where they
overlap, a label that contradicts the features may be an error or a hard row, so the probability
follows how strongly the features contradict it, at reduced odds.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from noisecore.filters.label_noise.noise_model import Floats

# The noise model takes over between these values of the explained fraction plus half of the noise
# rate. Below them, overlap without any wrong label is indistinguishable from noise. The rate
# counts because overlap between well-separated classes can pass for only a little noise.
_IDENTIFIABLE_RANGE = 0.70, 0.84
MIN_Z_SCORE = 1.5
"""Predictions are informative from this many standard deviations above chance."""
# A small table reaches a high explained fraction by luck, so acting needs far more evidence.
_SIGNIFICANT_RANGE = 3.5, 7.0
# The remainder leaves verified labels room to correct the noise model.
MAX_IDENTIFIABILITY = 0.9
# The explained fraction at which flexible and linear predictors count equally, and the scale of
# the transition. Where the features explain little, flexible ones reproduce the labels' bias.
_FLEXIBLE_MIDPOINT, _FLEXIBLE_SCALE = 0.5, 0.1
# On real noise, about one row in three is an error where two classes are equally probable, and
# the odds of an error change more slowly than those of the classes.
_HARD_ROW_LOG_ODDS, _HARD_ROW_SLOPE = -0.8, 0.8
# A ridge prediction may leave [0, 1].
_MIN_PROBABILITY = 0.002


@dataclass(frozen=True)
class PriorModel:
    explained_fraction: float
    """The fraction of the true classes' variance that the features explain."""
    noise_rate: float
    """The noise model's estimate."""
    z_score: float
    """By how many standard deviations the predictions fit the labels better than chance."""

    @property
    def identifiability(self) -> float:
        """The weight of the noise model, from 0 to ``MAX_IDENTIFIABILITY``."""
        separation = np.interp(
            self.explained_fraction + self.noise_rate / 2, _IDENTIFIABLE_RANGE, (0, 1)
        )
        significance = np.interp(self.z_score, _SIGNIFICANT_RANGE, (0, 1))
        return float(MAX_IDENTIFIABILITY * separation * significance)

    def predict(
        self,
        linear: Floats,
        flexible: NDArray[np.floating],
        model_errors: Floats,
        codes: NDArray[np.int32],
    ) -> tuple[Floats, NDArray[np.int32]]:
        """Return the log-odds that each label is wrong, and the most probable other class.

        ``linear`` and ``flexible`` are rows x classes, and ``model_errors`` is the noise model's.
        A code beyond the last column marks a class that is not modelled. Its rows get even odds.
        """
        linear, flexible = _normalize(linear), _normalize(flexible)
        weight = expit((self.explained_fraction - _FLEXIBLE_MIDPOINT) / _FLEXIBLE_SCALE)
        mixed = (1 - weight) * linear + weight * flexible
        rows, is_modelled = np.arange(len(codes)), codes < mixed.shape[1]
        label_indices = rows[is_modelled], codes[is_modelled]
        label_probabilities = np.zeros(len(codes))
        label_probabilities[is_modelled] = mixed[label_indices]
        mixed[label_indices] = 0
        runner_up_codes = mixed.argmax(axis=1).astype(np.int32)
        runner_up = mixed[rows, runner_up_codes]

        disagreement = runner_up / (runner_up + label_probabilities)
        disagreement += weight / 2 * (model_errors - disagreement)
        errors = expit(_HARD_ROW_SLOPE * logit(disagreement) + _HARD_ROW_LOG_ODDS)
        errors += self.identifiability * (model_errors - errors)
        errors = np.where(is_modelled, errors, 0.5)
        return logit(errors), runner_up_codes

    def mix_predictions(
        self, linear: Floats, first_pass: NDArray[np.floating], second_pass: NDArray[np.floating]
    ) -> NDArray[np.float32]:
        """Return the class probabilities for soft and suggested labels.

        Where classes overlap, the second pass has discarded hard rows that were no errors, and
        the linear prediction regularises.
        """
        overlapping = (_normalize(linear) + _normalize(first_pass)) / 2
        mixed = overlapping + self.identifiability * (_normalize(second_pass) - overlapping)
        return mixed.astype(np.float32)


class Conflicts(NamedTuple):
    """The cases whose point has two or more rows outside its most frequent label."""

    cases: NDArray[np.intp]
    error_rates: Floats
    """The most frequent other label's fraction of the rows with that label or the case's."""
    conflict_counts: Floats


def find_conflicts(
    codes: NDArray[np.integer], row_counts: Floats, point_of_case: NDArray[np.intp]
) -> Conflicts:
    """The cases of one point and one label must be consecutive."""
    # Only the points of several cases can have conflicts.
    is_continued = np.diff(point_of_case) == 0
    members = np.flatnonzero(np.r_[is_continued, False] | np.r_[False, is_continued])
    if not len(members):
        return Conflicts(members, np.empty(0), np.empty(0))
    codes, row_counts, point_of_case = codes[members], row_counts[members], point_of_case[members]
    pairs = np.r_[0, ((np.diff(point_of_case) != 0) | (np.diff(codes) != 0)).cumsum()]
    label_counts = np.bincount(pairs, row_counts)[pairs]
    max_counts = np.zeros(point_of_case[-1] + 1)
    np.maximum.at(max_counts, point_of_case, label_counts)
    conflict_counts = (np.bincount(point_of_case, row_counts) - max_counts)[point_of_case]
    cases = np.flatnonzero(conflict_counts > 1)
    label_counts, max_counts = label_counts[cases], max_counts[point_of_case[cases]]
    conflict_counts = conflict_counts[cases]
    other_counts = np.where(
        label_counts < max_counts, max_counts, np.minimum(conflict_counts, max_counts)
    )
    return Conflicts(members[cases], other_counts / (other_counts + label_counts), conflict_counts)


def apply_conflicts(log_odds: Floats, conflicts: Conflicts) -> Floats:
    """Move each error probability towards the label's frequency among the row's duplicates.

    Duplicates that agree are no evidence, since a wrong row may have been copied. Many that
    disagree measure the classes' frequencies directly, so an even split stays at even odds.
    """
    cases, observed, conflict_counts = conflicts
    log_odds = log_odds.copy()
    log_odds[cases] = logit(observed + (expit(log_odds[cases]) - observed) / conflict_counts)
    return log_odds


def _normalize(predictions: NDArray[np.floating]) -> Floats:
    probabilities = np.maximum(predictions, _MIN_PROBABILITY / predictions.shape[1], dtype=float)
    return probabilities / np.einsum("ik->i", probabilities)[:, None]

"""Plots of results. They require the ``report`` extra.

Each function draws on the matplotlib axes ``ax``, or on a new figure, and returns the axes.
"""

from noisecore.plot.evaluation import (
    cost_against_filter,
    loss_curves,
    treatment_effects,
    workflow_scores,
)
from noisecore.plot.features import boruta_history, feature_scores, rank_agreement, validation_curve
from noisecore.plot.rows import noise_scores, votes_against_level

__all__ = [
    "boruta_history",
    "cost_against_filter",
    "feature_scores",
    "loss_curves",
    "noise_scores",
    "rank_agreement",
    "treatment_effects",
    "validation_curve",
    "votes_against_level",
    "workflow_scores",
]

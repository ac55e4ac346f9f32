"""Rank and recommend workflows: an outlier filter followed by a classifier."""

from noisecore.workflows.recommender import WorkflowRecommender
from noisecore.workflows.runner import run_workflows

__all__ = ["WorkflowRecommender", "run_workflows"]

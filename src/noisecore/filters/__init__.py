"""Row filters: estimators that select the rows to keep."""

from noisecore.filters.cleaned import CleanedClassifier
from noisecore.filters.iterative import IterativePartitioningFilter
from noisecore.filters.partitioning import (
    ClassificationFilter,
    EnsembleFilter,
    MultiplePartitioningFilter,
)

__all__ = [
    "ClassificationFilter",
    "CleanedClassifier",
    "EnsembleFilter",
    "IterativePartitioningFilter",
    "MultiplePartitioningFilter",
]

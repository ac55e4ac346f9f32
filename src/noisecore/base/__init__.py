"""The base classes of noisecore's scikit-learn estimators.

``selector`` is not imported here, which saves the filters 0.1 s of scikit-learn imports.
"""

from noisecore.base.classifier import Classifier
from noisecore.base.estimator import TableEstimator

__all__ = ["Classifier", "TableEstimator"]

"""The base class of the classifiers that wrap one learner kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from noisecore.base import Classifier
from noisecore.kernels.training import Learner, Model, TrainingSet, rescale_small_weights
from noisecore.parallel import map_blocks, split_range
from noisecore.table import Labels, Table


class KernelClassifier(Classifier):
    """Subclasses implement ``as_kernel``, which the vote matrix also calls to skip this wrapper."""

    model_: Any
    _rows_per_block = 32_768

    def as_kernel(self) -> Learner:
        """Check the parameters, and return the learner that works on encoded data."""
        raise NotImplementedError

    def _fit(self, table: Table, labels: Labels, weights: NDArray[np.float64]) -> None:
        weights = rescale_small_weights(weights)
        self.model_ = self.as_kernel().fit(TrainingSet(table, labels, weights), weights, 0)

    def _predict_proba(self, table: Table) -> NDArray[np.float64]:
        blocks = split_range(table.n_rows, self._rows_per_block)
        block_probabilities = map_blocks(
            _predict_block, blocks, self.model_, table, n_jobs=self.n_jobs
        )
        return np.concatenate(list(block_probabilities))


def _predict_block(model: Model, table: Table, rows: slice) -> NDArray[np.float64]:
    return model.predict_proba(table.take_rows(rows))

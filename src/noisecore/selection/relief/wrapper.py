"""The base class of selectors that fit another selector many times."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from noisecore.base.selector import Selector
from noisecore.ensemble.adapter import clone_with_seed
from noisecore.kernels.relief import Floats
from noisecore.parallel import map_blocks, track_progress
from noisecore.selection.relief.nearest import ReliefF
from noisecore.table import Table, Target
from noisecore.typing import RandomStateLike, TargetLike


class SelectorWrapper(Selector):
    """A selector that fits clones of another selector.

    Parameters
    ----------
    estimator : noisecore selector or None
        The selector whose scores are used. ``None`` is ``ReliefF()``. It also determines whether
        ``y`` may be numeric.
    """

    estimator: Selector | None
    random_state: RandomStateLike

    @property
    def _base_estimator(self) -> Selector:
        if self.estimator is not None and not isinstance(self.estimator, Selector):
            raise ValueError(f"estimator must be a noisecore selector, got {self.estimator!r}")
        return ReliefF() if self.estimator is None else self.estimator

    def _clone_estimator(self, generator: np.random.Generator) -> Selector:
        return clone_with_seed(self._base_estimator, int(generator.integers(2**31)), self.n_jobs)

    def _get_categorical_features(self) -> Any:
        if isinstance(self.categorical_features, str) and self.categorical_features == "from_dtype":
            return self._base_estimator._get_categorical_features()
        return self.categorical_features

    def _encode_target(self, y: TargetLike, n_rows: int) -> Target:
        return self._base_estimator._encode_target(y, n_rows)

    def _map_with_progress[Result](
        self, function: Callable[..., Result], items: Sequence[object], *shared: object
    ) -> Iterator[Result]:
        progress = self._get_progress_label(type(self).__name__)
        return map_blocks(function, items, *shared, n_jobs=self.n_jobs, progress=progress)

    def _track_rounds(self, items: Sequence[int]) -> Iterator[int]:
        """Iterate over sequential rounds with a progress bar."""
        return track_progress(items, len(items), self._get_progress_label(type(self).__name__))


def fit_importances(
    selector: Selector, table: Table, target: Target, **fit_parameters: Floats
) -> Floats:
    """Fit a clone of ``selector`` and return its ``feature_importances_``."""
    return clone(selector).fit(table, target, **fit_parameters).feature_importances_

"""Linear and kernel ridge regression on a binned table, with exact leave-one-out predictions."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import ndtri

from noisecore._core import dense
from noisecore.kernels.binning import MISSING_BIN, BinnedTable
from noisecore.parallel import map_blocks, split_range
from noisecore.parallel.arrays import map_local_blocks

MAX_FEATURES = 256
_JITTER = 1e-4
_N_BINS = MISSING_BIN + 1
_FEATURES_PER_BLOCK = 2**17
# From this many features per column, sparse products beat vectorised dense ones.
_SPARSE_RATIO = 3


@dataclass(frozen=True, eq=False)
class DenseFeatures:
    """Rows x features, with the methods of ``dense.SparseFeatures``."""

    values: NDArray[np.float64]

    def multiply(self, right: NDArray[np.float64]) -> NDArray[np.float64]:
        return dense.multiply_matrices(self.values, right)

    def compute_quadratic_forms(self, matrix: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.einsum("ij,ij->i", self.multiply(matrix), self.values)

    def compute_squared_norms(self) -> NDArray[np.float64]:
        return np.einsum("ij,ij->i", self.values, self.values)

    def compute_moments(
        self, weights: NDArray[np.float64], targets: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        return dense.multiply_matrices(self.values.T, np.hstack([self.values * weights, targets]))


@dataclass(frozen=True, eq=False)
class Design:
    """Bin ``b`` of column ``c`` adds ``values[c, b]`` to feature ``slots[c, b]``.

    Feature 0 is the intercept.
    """

    bins: NDArray[np.uint8]
    slots: NDArray[np.uint8]
    values: NDArray[np.float64]
    width: int

    def compute_features(self, rows: slice | NDArray[np.intp]) -> NDArray[np.float64]:
        features = dense.expand_features(self.bins[rows], self.slots, self.values, self.width)
        features[:, 0] = 1
        return features

    def view_features(self, rows: slice | NDArray[np.intp]) -> DenseFeatures | dense.SparseFeatures:
        if self.row_length == self.width:
            return DenseFeatures(self.compute_features(rows))
        return dense.SparseFeatures(self.bins[rows], self.slots, self.values, self.width)

    @property
    def row_length(self) -> int:
        """The number of values in a dense row that costs as much as one of ``view_features``."""
        return min(self.width, _SPARSE_RATIO * (self.bins.shape[1] + 1))

    def with_bins(self, bins: NDArray[np.uint8]) -> Design:
        """Return the same features of other rows."""
        return replace(self, bins=bins)

    @property
    def n_rows(self) -> int:
        return len(self.bins)

    @property
    def penalty_matrix(self) -> NDArray[np.float64]:
        """The quadratic penalty on all coefficients except the intercept."""
        return np.eye(self.width - 1)


@dataclass(frozen=True, eq=False)
class KernelDesign:
    """An intercept, then the kernel between a row and every landmark (Nystrom's method)."""

    linear: Design
    landmarks: NDArray[np.float64]
    squared_scale: float
    """The squared distance at which the kernel equals 1/4."""

    @property
    def n_rows(self) -> int:
        return self.linear.n_rows

    @property
    def width(self) -> int:
        return len(self.landmarks) + 1

    @property
    def penalty_matrix(self) -> NDArray[np.float64]:
        kernels = self._compute_kernel_matrix(DenseFeatures(self.landmarks))
        return kernels + _JITTER * np.eye(len(self.landmarks))

    def compute_features(self, rows: slice | NDArray[np.intp]) -> NDArray[np.float64]:
        kernels = self._compute_kernel_matrix(self.linear.view_features(rows))
        return np.hstack([np.ones((len(kernels), 1)), kernels])

    def view_features(self, rows: slice | NDArray[np.intp]) -> DenseFeatures:
        return DenseFeatures(self.compute_features(rows))

    @property
    def row_length(self) -> int:
        return self.width

    def with_bins(self, bins: NDArray[np.uint8]) -> KernelDesign:
        return replace(self, linear=self.linear.with_bins(bins))

    def _compute_kernel_matrix(
        self, points: DenseFeatures | dense.SparseFeatures
    ) -> NDArray[np.float64]:
        """Return the rational quadratic kernel ``(1 + distance**2 / squared_scale) ** -2``."""
        result = points.multiply(-2 * self.landmarks.T)
        result += points.compute_squared_norms()[:, None]
        result += np.einsum("ij,ij->i", self.landmarks, self.landmarks) + self.squared_scale
        np.divide(self.squared_scale, result, out=result)
        return np.square(result, out=result)


def make_design(
    table: BinnedTable, generator: np.random.Generator, n_jobs: int | None = 1
) -> Design:
    """Encode a numeric column as its standardised normal score, and a categorical one one-hot.

    A missing numeric value scores 0. Beyond ``MAX_FEATURES``, features are hashed into slots with
    random signs, which preserves the rows' inner products in expectation.
    """
    shape = len(table.n_bins), _N_BINS
    slots, values = np.zeros(shape, np.uint8), np.zeros(shape)
    columns = table.varying_columns
    block_width = min(_FEATURES_PER_BLOCK // _N_BINS, 8 * _FEATURES_PER_BLOCK // table.n_rows)
    blocks = [columns[block] for block in split_range(len(columns), block_width)]

    def score_columns(block: NDArray[np.intp]) -> None:
        counts = _count_bins(table.bins[:, block])
        is_categorical = table.is_categorical[block, None]
        values[block] = np.where(is_categorical, counts > 0, _compute_normal_scores(counts))
        # Until the second pass, a slot is 1 where a feature starts.
        slots[block] = np.where(is_categorical, counts > 0, np.arange(_N_BINS) == 0)

    map_local_blocks(score_columns, blocks, n_jobs)
    n_features, start = int(np.count_nonzero(slots)), 0
    if is_hashed := n_features >= MAX_FEATURES:
        signs = generator.choice([-1, 1], n_features)
        hashed_features = generator.permutation(n_features) % (MAX_FEATURES - 1)
    for block in blocks:
        stops = start + slots[block].cumsum(dtype=np.intp).reshape(-1, _N_BINS)
        features, start = np.maximum(stops - 1, 0), stops[-1, -1]
        if is_hashed:
            values[block] *= signs[features]
            features = hashed_features[features]
        slots[block] = features + 1
    return Design(table.bins, slots, values, min(n_features + 1, MAX_FEATURES))


def make_kernel_design(linear: Design, n_landmarks: int) -> KernelDesign:
    """Use evenly spaced rows as landmarks, and their mean squared distance as the scale."""
    landmarks = linear.compute_features(slice(None, None, -(-linear.n_rows // n_landmarks)))
    return KernelDesign(linear, landmarks, 2 * landmarks.var(axis=0).sum() or 1.0)


@dataclass(frozen=True, eq=False)
class Ridge:
    design: Design | KernelDesign
    class_weights: csr_array
    prior: NDArray[np.float64]
    inverse: NDArray[np.float64]
    """Of the penalised moments."""
    coefficients: NDArray[np.float64]

    def predict_leave_one_out(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return rows x classes: each row's class probabilities, as fitted to all other rows.

        They sum to 1, but may be outside [0, 1].
        """
        blocks = split_range(len(rows), _FEATURES_PER_BLOCK // self.design.row_length)
        return np.concatenate([self._predict_block(rows[block]) for block in blocks])

    def predict(self, bins: NDArray[np.uint8]) -> NDArray[np.float64]:
        """Return rows x classes for rows that had no part in the fit."""
        features = self.design.with_bins(bins).view_features(slice(None))
        return self.prior + features.multiply(self.coefficients)

    def _predict_block(self, rows: NDArray[np.intp]) -> NDArray[np.float64]:
        features = self.design.view_features(rows)
        weights, residuals = _compute_residuals(self.class_weights[rows].toarray(), self.prior)
        fitted = features.multiply(self.coefficients)
        leverage = features.compute_quadratic_forms(self.inverse)[:, None]
        return self.prior + (fitted - leverage * residuals) / (1 - leverage * weights)


def fit_ridge(
    design: Design | KernelDesign,
    class_weights: csr_array,
    penalty: float,
    n_jobs: int | None = None,
) -> Ridge:
    """``class_weights`` is rows x classes, and sums to about 1 per row."""
    n_classes = class_weights.shape[1]
    prior = (
        np.bincount(class_weights.indices, class_weights.data, n_classes) / class_weights.data.sum()
    )
    blocks = split_range(design.n_rows, _FEATURES_PER_BLOCK // max(design.row_length, n_classes))
    moments = np.zeros((design.width, design.width + n_classes))
    for block_moments in map_blocks(
        _compute_moments, blocks, design, class_weights, prior, n_jobs=n_jobs
    ):
        moments += block_moments

    # The intercept's slight penalty keeps it defined when the only row is left out.
    moments[0, 0] += 1
    moments[1:, 1 : design.width] += penalty * design.penalty_matrix
    inverse = dense.invert_matrix(moments[:, : design.width])
    coefficients = dense.multiply_matrices(inverse, moments[:, design.width :])
    return Ridge(design, class_weights, prior, inverse, coefficients)


def _count_bins(bins: NDArray[np.uint8]) -> NDArray[np.intp]:
    entries = bins + np.arange(bins.shape[1]) * _N_BINS
    return np.bincount(entries.ravel("K"), minlength=bins.shape[1] * _N_BINS).reshape(-1, _N_BINS)


def _compute_normal_scores(counts: NDArray[np.intp]) -> NDArray[np.float64]:
    fractions = counts * (np.arange(_N_BINS) != MISSING_BIN)
    fractions = fractions / np.maximum(fractions.sum(axis=1, keepdims=True), 1)
    is_used = fractions > 0
    scores = np.zeros(fractions.shape)
    scores[is_used] = ndtri((fractions.cumsum(axis=1) - fractions / 2)[is_used])
    scores -= is_used * (fractions * scores).sum(axis=1, keepdims=True)
    deviation = np.sqrt((fractions * scores**2).sum(axis=1, keepdims=True))
    return scores / np.where(deviation > 0, deviation, 1)


def _compute_residuals(
    class_weights: NDArray[np.float64], prior: NDArray[np.float64]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return the row totals as a column, and ``class_weights`` minus their prior expectation."""
    weights = np.einsum("ik->i", class_weights)[:, None]
    return weights, class_weights - weights * prior


def _compute_moments(
    design: Design | KernelDesign, class_weights: csr_array, prior: NDArray[np.float64], rows: slice
) -> NDArray[np.float64]:
    weights, residuals = _compute_residuals(class_weights[rows].toarray(), prior)
    return design.view_features(rows).compute_moments(weights, residuals)

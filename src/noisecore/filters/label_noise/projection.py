"""Project the features on their leading principal components, for the calibration."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from noisecore.filters.label_noise.noise_model import Floats
from noisecore.kernels.dense import multiply_matrices
from noisecore.kernels.ridge import Design

# A few hundred verified rows determine no more coefficients than these.
_MAX_COMPONENTS, _MAX_COEFFICIENTS = 8, 128
_MAX_FITTED_ROWS = 2000
_ITERATIONS = 8


@dataclass(frozen=True, eq=False)
class Projection:
    design: Design
    components: Floats
    """Features x components. The intercept's row centres the result."""

    def transform(self, bins: NDArray[np.uint8]) -> NDArray[np.float32]:
        features = self.design.with_bins(bins).view_features(slice(None))
        return features.multiply(self.components).astype(np.float32)


def fit_projection(design: Design, class_count: int) -> Projection:
    """Scale the components to a mean squared norm of 1.

    Subspace iteration rounds alike on every CPU, which LAPACK does not.
    """
    features = design.compute_features(slice(_MAX_FITTED_ROWS))
    means = features.mean(axis=0)
    features -= means
    count = max(min(_MAX_COMPONENTS, _MAX_COEFFICIENTS // class_count, design.width - 1), 1)
    moments = multiply_matrices(features.T, features)
    vectors = np.eye(count, design.width, 1)
    for _ in range(_ITERATIONS):
        vectors = _orthonormalize(multiply_matrices(vectors, moments))
    total_variance = (multiply_matrices(vectors, moments) * vectors).sum() / len(features)
    components = vectors.T / (np.sqrt(total_variance) or 1)
    components[0] = -np.einsum("i,ij->j", means, components)
    return Projection(design, components)


def _orthonormalize(vectors: Floats) -> Floats:
    """Apply Gram-Schmidt to the rows. A linearly dependent row becomes zero."""
    for index, vector in enumerate(vectors):
        previous, initial = vectors[:index], np.square(vector).sum()
        vector -= np.einsum("i,ij->j", np.einsum("ij,j->i", previous, vector), previous)
        remaining = np.square(vector).sum()
        vector *= 1 / np.sqrt(remaining) if remaining > 1e-16 * initial else 0
    return vectors

"""Select the rows whose verified labels reduce the calibration's uncertainty most."""

import numpy as np
from numpy.typing import NDArray

from noisecore.filters.label_noise.noise_model import Floats
from noisecore.kernels.dense import multiply_matrices


def select_informative_rows(
    design: Floats, errors: Floats, moments: Floats, covariance: Floats, count: int
) -> NDArray[np.intp]:
    """Return ``count`` rows of ``design``, by greedy minimisation of the mean predictive variance.

    ``errors`` are those rows' error probabilities, ``moments`` the second moments of the design
    over the rows to predict, and ``covariance`` that of the coefficients.
    """
    information = errors * (1 - errors)
    projected = multiply_matrices(design, covariance)
    weighted = multiply_matrices(projected, moments)
    selected = np.empty(count, dtype=np.intp)
    for step in range(count):
        factors = information / (1 + information * np.einsum("ij,ij->i", projected, design))
        reductions = factors * np.einsum("ij,ij->i", weighted, projected)
        reductions[selected[:step]] = -np.inf
        selected[step] = row = reductions.argmax()
        # The covariance after that row is verified differs by a rank-one term.
        overlaps = factors[row] * np.einsum("ij,j->i", design, projected[row])
        weighted -= np.outer(overlaps, weighted[row])
        projected -= np.outer(overlaps, projected[row])
    return selected


def interleave_classes(codes: NDArray[np.int32], max_count: int) -> NDArray[np.intp]:
    """Return up to ``max_count`` indices: the first of each class, then the second, and so on."""
    counts = np.bincount(codes, minlength=1)
    order = np.argsort(codes.astype(np.min_scalar_type(len(counts))), stable=True)
    heads = [members[:max_count] for members in np.split(order, counts.cumsum()[:-1])]
    ranks = np.concatenate([np.arange(len(head)) for head in heads])
    return np.concatenate(heads)[np.argsort(ranks, stable=True)[:max_count]]

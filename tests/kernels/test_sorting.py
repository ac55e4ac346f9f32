import numpy as np
import pytest
from numpy.testing import assert_array_equal

from noisecore.kernels.sorting import rank_floats

SPECIAL_VALUES = [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 5e-324, -5e-324]
GENERATORS = {
    "continuous": lambda rng, size: rng.normal(size=size),
    "float32": lambda rng, size: rng.normal(size=size).astype(np.float32),
    "few values": lambda rng, size: rng.integers(-3, 3, size) / 2,
    "equal high bits": lambda rng, size: rng.choice([-1, 1], size) + rng.random(size) * 1e-13,
    "special values": lambda rng, size: np.where(
        rng.random(size) < 0.2, rng.choice(SPECIAL_VALUES, size), rng.normal(size=size)
    ),
    "strided": lambda rng, size: rng.normal(size=2 * size).round(3)[::2],
}


@pytest.mark.parametrize("size", [0, 1, 50, 4096, 5001])
@pytest.mark.parametrize("kind", GENERATORS)
def test_ranks_match_numpy_unique(kind, size):
    values = GENERATORS[kind](np.random.default_rng(size), size)
    assert_array_equal(rank_floats(values), np.unique(values, return_inverse=True)[1])

import numpy as np
import pytest

from noisecore.kernels.binning import fit_binning
from noisecore.kernels.information import DiscreteColumns
from noisecore.table import encode_table
from tests.reference.information import compute_entropy


@pytest.mark.parametrize("n_rows", [1, 63, 256, 700])
@pytest.mark.parametrize("other_levels", [1, 3, 40, 600])
def test_planes_and_histograms_give_the_joint_entropy(instruction_set, n_rows, other_levels):
    rng = np.random.default_rng(n_rows)
    X = rng.integers([1, 2, 3, 8, 9, 10, 30, 250, 4], size=(n_rows, 9)).astype(float)
    X[rng.random(n_rows) < 0.2, -1] = np.nan
    other, table = rng.integers(other_levels, size=n_rows), encode_table(X)
    columns = DiscreteColumns(fit_binning(table).apply(table))
    expected = [compute_entropy(column, other) for column in np.nan_to_num(X, nan=-1).T]
    np.testing.assert_allclose(columns.compute_joint_entropies(other), expected, atol=1e-12)

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import noisecore as nc
from tests.distributed.frames import make_dask_frame, make_frame

FRAME, _ = make_frame(900)
RNG = np.random.default_rng(0)
CHUNK_STARTS = (3, 200, 200, 450, 600, 800)
TABLES = {
    "mixed": FRAME,
    "duplicates and ties": pd.DataFrame(RNG.poisson(0.4, (900, 3)), columns=list("abc")).assign(
        bug=RNG.choice(3, 900, p=[0.8, 0.17, 0.03])
    ),
    "four distinct rows": pd.DataFrame({"a": RNG.integers(2, size=900), "bug": FRAME["bug"]}),
    "a class of three rows": FRAME.assign(bug=np.where(np.arange(900) % 300, FRAME["bug"], "odd")),
    "extreme range and a constant column": FRAME.assign(
        noise=np.arange(900.0) ** 3 * 1e295, constant=1
    ),
}


def fit_chunked_and_in_memory(frame, feature_weights=None, **options):
    options = {"n_samples": 120, "random_state": 3} | options
    return (
        nc.ReliefF(**options).fit(
            make_dask_frame(frame, *CHUNK_STARTS), "bug", feature_weights=feature_weights
        ),
        nc.ReliefF(**options).fit(
            frame.drop(columns="bug"), frame["bug"], feature_weights=feature_weights
        ),
    )


def assert_equal_scores(chunked, in_memory):
    assert_allclose(chunked.feature_importances_, in_memory.feature_importances_, rtol=0, atol=1e-9)
    assert_allclose(chunked.standard_errors_, in_memory.standard_errors_, rtol=0, atol=1e-9)


@pytest.mark.parametrize("frame", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("n_neighbors", [1, 10])
def test_complete_data_scores_as_in_memory(frame, n_neighbors):
    assert_equal_scores(*fit_chunked_and_in_memory(frame, n_neighbors=n_neighbors))


@pytest.mark.parametrize(
    "options",
    [{"feature_weights": [0, 1, 0, 0.5]}, {"categorical_features": ["calls"]}, {"n_samples": 5000}],
)
def test_options_have_the_same_effect_as_in_memory(options):
    assert_equal_scores(*fit_chunked_and_in_memory(FRAME, **options))


def test_scores_with_missing_values_approximate_those_in_memory():
    frame = FRAME.mask((RNG.random(FRAME.shape) < 0.1) & (FRAME.columns != "bug"))
    frame.iloc[:200, 3] = None
    chunked, in_memory = fit_chunked_and_in_memory(frame)
    assert_allclose(
        chunked.feature_importances_, in_memory.feature_importances_, rtol=0, atol=0.002
    )


def test_transform_is_lazy_and_a_sample_is_required():
    table = make_dask_frame(FRAME, 400)
    selected = nc.ReliefF(1, n_samples=100, random_state=0).fit_transform(table, "bug")
    assert_frame_equal(selected.compute(), FRAME[["size"]])
    with pytest.raises(ValueError, match="needs n_samples"):
        nc.ReliefF().fit(table, "bug")

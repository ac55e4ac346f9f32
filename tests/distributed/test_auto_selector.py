import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import noisecore as nc
from tests.distributed.frames import make_dask_frame, make_frame

FRAME, _ = make_frame(600)
TARGETS = {
    "text": FRAME["bug"],
    "integer classes": (FRAME["bug"] == "yes") * 7,
    "fractions": FRAME["size"] + np.sin(FRAME.index),
    "integers": (FRAME["noise"] * 5000).astype(int),
}


def make_selector(**options):
    return nc.AutoSelector(n_folds=2, random_state=0, n_jobs=1, **options)


@pytest.mark.parametrize("target", TARGETS)
def test_table_that_is_sampled_in_full_gets_the_in_memory_result(target):
    frame = FRAME.assign(bug=TARGETS[target])
    frame = pd.concat([frame, frame[:50]])
    table, X = make_dask_frame(frame, 200, 200), frame.drop(columns="bug")
    chunked, expected = make_selector().fit(table, "bug"), make_selector().fit(X, frame["bug"])
    np.testing.assert_array_equal(chunked.ranking_, expected.ranking_)
    np.testing.assert_array_equal(chunked.validation_scores_, expected.validation_scores_)
    assert_frame_equal(chunked.transform(table).compute(), expected.transform(X))
    assert list(chunked.get_feature_names_out()) == list(expected.get_feature_names_out())


def test_sample_is_bounded_has_the_rare_class_and_depends_on_no_chunking():
    frame = make_frame(20_000, rare=0.002, flip=0)[0].drop(columns="team")
    first, second = (
        make_selector(max_samples=200).fit(table, "bug")
        for table in (make_dask_frame(frame, 19_000), make_dask_frame(frame[::-1], 10, 5000))
    )
    assert first.n_samples_used_ == 200
    assert set(first.feature_names_in_[first.ranking_ <= 2]) == {"size", "calls"}
    np.testing.assert_array_equal(first.feature_importances_, second.feature_importances_)


def test_groups_are_refused():
    with pytest.raises(ValueError, match="groups is not supported"):
        make_selector().fit(make_dask_frame(FRAME), "bug", groups=FRAME["team"])

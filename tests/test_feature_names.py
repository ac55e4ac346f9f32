import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import noisecore as nc

COLUMNS = {"size": [1.0, 2.0, 3.0, 4.0], "calls": [4.0, 1.0, 3.0, 2.0]}


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_feature_names_are_stored_and_reordered_columns_are_rejected(make_frame):
    fitted = nc.NaiveBayesClassifier().fit(make_frame(COLUMNS), [0, 0, 1, 1])
    assert fitted.feature_names_in_.tolist() == ["size", "calls"]
    assert fitted.predict(make_frame(COLUMNS)).tolist() == [0, 0, 1, 1]
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(make_frame(dict(reversed(COLUMNS.items()))))

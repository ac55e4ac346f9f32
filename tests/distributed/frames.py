"""Small pandas tables, and their chunked Dask equivalents."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd


def make_frame(n_rows=1500, rare=0.25, flip=0.08, seed=0):
    """Return a frame sorted by label, with a category only in the last rows, and the flip mask."""
    rng = np.random.default_rng(seed)
    true_labels = rng.random(n_rows) < rare
    flipped = rng.random(n_rows) < flip
    frame = pd.DataFrame(
        {
            "size": rng.normal(4 * true_labels),
            "calls": rng.poisson(2 + 6 * true_labels),
            "noise": rng.random(n_rows),
            "team": rng.choice(["core", "ui"], n_rows),
            "bug": np.where(true_labels ^ flipped, "yes", "no"),
            "flipped": flipped,
        }
    ).sort_values("bug", kind="stable", ignore_index=True)
    frame.loc[n_rows - 20 :, "team"] = "apps"
    frame.index = frame.index * 2 + 5
    return frame, frame.pop("flipped").to_numpy()


def make_dask_frame(frame, *starts):
    """Return a Dask DataFrame with chunk boundaries at ``starts`` and the dtypes of ``frame``."""
    chunks = [frame.iloc[a:b] for a, b in zip((0, *starts), (*starts, None), strict=True)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed([dask.delayed(chunk) for chunk in chunks], meta=frame.iloc[:0])

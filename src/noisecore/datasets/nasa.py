"""NASA's defect tables, from OpenML."""

from os import PathLike

import numpy as np
from numpy.typing import NDArray
lazy import polars as pl
lazy from sklearn.datasets import fetch_openml

from noisecore.docstrings import fill_docstring
from noisecore.parameters import check_choice, check_flag

_OPENML_IDS = {
    "jm1": 1053,
    "kc1": 1067,
    "kc2": 1063,
    "kc3": 1065,
    "mc1": 1056,
    "mc2": 1054,
    "mw1": 1071,
    "pc1": 1068,
    "pc2": 1069,
    "pc3": 1050,
    "pc4": 1049,
}
_IS_FAULTY = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}


@fill_docstring
def fetch_nasa(
    name: str = "jm1", *, as_frame: bool = False, data_home: str | PathLike[str] | None = None
) -> tuple[NDArray[np.float64] | pl.DataFrame, NDArray[np.int64]]:
    """Download a defect table of NASA's Metrics Data Program from OpenML.

    It calls scikit-learn's ``fetch_openml``, which caches the download. The tables contain
    duplicate and conflicting rows, which ``audit`` reports.

    Parameters
    ----------
    name : str
        The table, with its OpenML id: jm1 (1053), kc1 (1067), kc2 (1063), kc3 (1065), mc1 (1056),
        mc2 (1054), mw1 (1071), pc1 (1068), pc2 (1069), pc3 (1050) or pc4 (1049).
    as_frame : bool
        Whether to return ``X`` as a polars frame with the metrics' names.
    data_home : str, path or None
        The cache directory. ``None`` is scikit-learn's default.

    Returns
    -------
    X : ndarray or polars.DataFrame of shape (n_samples, n_features)
        The metrics as float64, with NaN for a missing value.
    y : ndarray of shape (n_samples,)
        1 for a faulty module, else 0.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.fetch_nasa("jm1", as_frame=True)  # doctest: +SKIP
    """
    name = check_choice("name", name.lower() if isinstance(name, str) else name, _OPENML_IDS)
    as_frame = check_flag("as_frame", as_frame)
    # This parser does not need pandas.
    dataset = fetch_openml(
        data_id=_OPENML_IDS[name], data_home=data_home, as_frame=False, parser="liac-arff"
    )
    if (title := dataset.details["name"]).lower() != name:
        raise ValueError(f"OpenML's data set {_OPENML_IDS[name]} is {title!r}, not {name!r}")
    X = np.asarray(dataset.data, dtype=np.float64)
    y = np.array([_IS_FAULTY[str(label).lower()] for label in dataset.target], dtype=np.int64)
    if as_frame:
        return pl.from_numpy(X, schema=list(dataset.feature_names), orient="row"), y
    return X, y

"""``outlier_scores``: check the input, and run one method."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from noisecore.docstrings import fill_docstring
from noisecore.ensemble.canonical import find_canonical_order
from noisecore.kernels.training import TrainingSet
from noisecore.outliers import distance, forests, likelihood, trees
from noisecore.outliers.forests import RFOEXFactors
from noisecore.outliers.task import OutlierTask
from noisecore.parallel import count_workers
from noisecore.parameters import check_choice, check_flag, make_generator
from noisecore.table import Labels, NumericTarget, encode_labels, encode_table
from noisecore.table.containers import to_array
from noisecore.table.scaling import SCALINGS
from noisecore.typing import CategoricalFeatures, RandomStateLike, TableLike, TargetLike

METHODS: dict[str, Callable[..., NDArray[np.float64] | RFOEXFactors]] = {
    "lof": distance.compute_lof,
    "knn": distance.compute_knn_distance,
    "isolation_forest": forests.compute_isolation_scores,
    "ds": trees.compute_ds,
    "td": trees.compute_td,
    "tdwp": trees.compute_tdwp,
    "kdn": distance.compute_kdn,
    "dcp": trees.compute_dcp,
    "cl": likelihood.compute_cl,
    "cld": likelihood.compute_cld,
    "codb": distance.compute_codb,
    "rf_oex": forests.compute_rf_oex,
}
"""Each function takes the task, and its options as keyword-only parameters with defaults."""

type OutlierOption = bool | float | str | None

UNSUPERVISED_METHODS = ("lof", "knn", "isolation_forest")


@fill_docstring
def outlier_scores(
    X: TableLike,
    y: TargetLike | None = None,
    method: str = "lof",
    *,
    categorical_features: CategoricalFeatures = "from_dtype",
    n_jobs: int | None = None,
    random_state: RandomStateLike = None,
    verbose: bool = False,
    **options: OutlierOption,
) -> NDArray[np.float64]:
    """Score how far each row is from the rest of the table, or from its class.

    Parameters
    ----------
    y : array-like of shape (n_samples,) or None
        The class labels. ``"lof"``, ``"knn"`` and ``"isolation_forest"`` ignore them, so for these
        ``y`` may be omitted or numeric.
    method : str
        One of these, shown with its options and their defaults:

        - ``"lof"``, local outlier factor: ``n_neighbors=20, scale=True``
        - ``"knn"``, mean distance to the neighbours: ``n_neighbors=5, scale=True``
        - ``"isolation_forest"``: ``n_estimators=100, max_samples=256``
        - ``"ds"``, negative size of the row's leaf in a fully grown tree: ``min_leaf=1``
        - ``"td"``, depth in an unpruned tree: ``min_leaf=2``
        - ``"tdwp"``, depth in a pruned tree: ``min_leaf=2, confidence=0.25``
        - ``"dcp"``, negative fraction of the pruned leaf with the row's label: ``min_leaf=2,
          confidence=0.25``
        - ``"kdn"``, fraction of neighbours with another label: ``n_neighbors=10, scale=True``
        - ``"cl"``, negative log likelihood in the row's class: ``bandwidth=None``
        - ``"cld"``, the same, relative to the runner-up class: ``bandwidth=None``
        - ``"codb"``, class outlier factor: ``n_neighbors=7, alpha=100, beta=0.1,
          normalize=False, max_rows=2000, scale=True``
        - ``"rf_oex"``, random forest proximity: ``n_estimators=100, proximity="leaf"``
    random_state : int, Generator, RandomState or None
        The seed of the two forests. The other methods are deterministic.
    **options : dict
        The options of ``method``. ``scale`` divides each numeric column by its range. Every method
        also takes ``scaling="range"``; ``"quantile"`` first replaces each number with its quantile.

    Returns
    -------
    ndarray of shape (n_samples,)
        Finite scores that do not depend on the order of rows or columns. Higher is more outlying.

    Notes
    -----
    ``"lof"`` equals scikit-learn's on scaled data without ties. To keep densities finite, the
    neighbours are the row's duplicates and the k nearest distinct rows, weighted by their counts.

    ``"isolation_forest"`` gets range-scaled, mean-imputed numbers, and each categorical column's 32
    most frequent categories, one-hot encoded.

    ``"ds"`` is -(leaf size - 1) / (largest leaf size - 1). The four tree scores use the leaf of
    ``C45Classifier.apply``. ``"tdwp"`` is constant if pruning leaves only the root.

    ``"cl"`` and ``"cld"`` use our own formulation: the log of a product, without a prior, of
    category frequencies and Gaussian Parzen densities, each smoothed by one uniform pseudo-count
    per class. ``bandwidth`` is a fraction of the column's range, by default from Silverman's rule.
    A missing value counts as a typical one. A column of over 4,096 distinct values is rounded to
    1/64 of the bandwidth, to avoid quadratic time.

    ``"codb"`` is 1 / (k * PCL + alpha / Dev + beta * KDist). PCL is the fraction of the k
    neighbours with the row's label, and KDist is the summed distance to them. Dev is the summed
    distance to the row's class, estimated from ``max_rows`` members; ``None`` is exact and takes
    quadratic time. ``normalize=True`` gives Dev - KDist - PCL instead, with both distances scaled
    from 0 to 1.

    ``rf_oex_factors`` defines ``"rf_oex"``.

    References
    ----------
    D. Hetlerovič, L. Popelínský, P. Brazdil, C. Soares and F. Freitas (2022). On usefulness of
    outlier elimination in classification tasks: extended abstract. The list of methods and their
    defaults are inferred from the first author's earlier code.

    M. R. Smith, T. R. Martinez and C. G. Giraud-Carrier (2014). An instance level analysis of data
    complexity. Machine Learning 95(2), 225-256.

    M. M. Breunig, H.-P. Kriegel, R. T. Ng and J. Sander (2000). LOF: identifying density-based
    local outliers. ACM SIGMOD International Conference on Management of Data, 93-104.

    F. T. Liu, K. M. Ting and Z.-H. Zhou (2008). Isolation forest. IEEE International Conference on
    Data Mining, 413-422.

    Examples
    --------
    >>> import noisecore as nc
    >>> nc.outlier_scores([[0], [1], [2], [10]], method="knn", n_neighbors=1).round(2).tolist()
    [0.1, 0.1, 0.1, 0.8]
    """
    check_choice("method", method, METHODS)
    task = _prepare_task(X, y, method, categorical_features, n_jobs, random_state, verbose)
    return score_task(task, [method], options)[method]


@fill_docstring
def rf_oex_factors(
    X: TableLike,
    y: TargetLike,
    *,
    categorical_features: CategoricalFeatures = "from_dtype",
    n_jobs: int | None = None,
    random_state: RandomStateLike = None,
    verbose: bool = False,
    **options: OutlierOption,
) -> RFOEXFactors:
    """Return the three terms whose sum is ``outlier_scores(X, y, "rf_oex")``, as a named tuple.

    The proximity of two rows is the fraction of a random forest's trees in which they reach the
    same leaf. No pairwise matrix is built. For a row in a class of m rows, u is the number of all
    rows divided by its summed proximity to its class, and T is the set of its m closest rows,
    itself included. The constant c is a quarter of the largest u.

    Parameters
    ----------
    **options : dict
        ``n_estimators=100``, ``scaling="range"`` and ``proximity="leaf"``. The slower
        ``proximity="prediction"`` counts the trees that predict the same class for both rows.

    Returns
    -------
    class_distance : ndarray of shape (n_samples,)
        The difference of u from its class mean, in mean absolute deviations of that class.
    confusion : ndarray of shape (n_samples,)
        c times the fraction of T that has another label.
    isolation : ndarray of shape (n_samples,)
        c times one minus the mean proximity to T.

    Notes
    -----
    The last two terms dominate on long tables, as c grows. Rows of a rare class tend to score high
    on ``confusion``, because all rows without a common leaf tie for the rest of T.

    References
    ----------
    L. Nezvalová, L. Popelínský, L. Torgo and K. Vaculík (2015). Class-based outlier detection:
    staying zombies or awaiting for resurrection? IDA 2015, 193-204.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in range(40)], [0] * 20 + [1] * 20
    >>> y[7] = 1
    >>> int(nc.rf_oex_factors(X, y, random_state=0).class_distance.argmax())
    7
    """
    task = _prepare_task(X, y, "rf_oex", categorical_features, n_jobs, random_state, verbose)
    columns = score_task(task, ["rf_oex"], options)
    return RFOEXFactors(*(columns[name] for name in RFOEXFactors._fields))


def score_task(
    task: OutlierTask, methods: Sequence[str], options: Mapping[str, OutlierOption]
) -> dict[str, NDArray[np.float64]]:
    """Return each method's scores, and their parts, by name and in input row order.

    Each option is passed to all the ``methods`` that accept it.
    """
    option_defaults = {method: METHODS[method].__kwdefaults__ or {} for method in methods}
    valid_options = dict.fromkeys(name for names in option_defaults.values() for name in names)
    valid_options["scaling"] = None
    for name in options:
        if name not in valid_options:
            raise ValueError(
                f"{name!r} is not an option of {' or '.join(map(repr, methods))}; "
                f"the options are {', '.join(valid_options)}"
            )
    if task.data.n_rows < 2:
        raise ValueError("X has 1 sample, but outlier scores need at least 2")
    if check_choice("scaling", options.get("scaling", "range"), SCALINGS) == "quantile":
        task = task.scale_to_quantiles()
    columns: dict[str, NDArray[np.float64]] = {}
    for method in methods:
        method_options = {
            name: options[name] for name in options if name in option_defaults[method]
        }
        result = METHODS[method](task, **method_options)
        if isinstance(result, RFOEXFactors):
            columns |= {method: np.sum(result, axis=0), **result._asdict()}
        else:
            columns[method] = result
    return {name: values[task.sorted_positions] for name, values in columns.items()}


def draw_seed(random_state: RandomStateLike) -> int:
    return int(make_generator(random_state).integers(2**31))


def make_single_class(row_count: int) -> Labels:
    """Return the labels of a table that has none."""
    return Labels(np.zeros(1, dtype=np.int8), np.zeros(row_count, dtype=np.int32))


def _check_target_length(y: TargetLike, row_count: int) -> None:
    if (length := len(np.atleast_1d(to_array(y)))) != row_count:
        raise ValueError(f"y has {length} rows, but X has {row_count} rows")


def _prepare_task(
    X: TableLike,
    y: TargetLike | None,
    method: str,
    categorical_features: CategoricalFeatures,
    n_jobs: int | None,
    random_state: RandomStateLike,
    verbose: bool,
) -> OutlierTask:
    count_workers(n_jobs)
    table = encode_table(X, categorical_features)
    needs_labels = method not in UNSUPERVISED_METHODS
    if y is None and needs_labels:
        raise ValueError(f"method {method!r} needs the labels y")
    if not (needs_labels or y is None or isinstance(y, Labels | NumericTarget)):
        _check_target_length(y, table.n_rows)
    labels = encode_labels(y, table.n_rows) if needs_labels else make_single_class(table.n_rows)
    data = TrainingSet(table, labels, np.ones(table.n_rows))
    data = find_canonical_order(data, n_jobs).apply(data)
    progress = method if check_flag("verbose", verbose) else None
    return OutlierTask.from_training_set(data, draw_seed(random_state), n_jobs, progress)

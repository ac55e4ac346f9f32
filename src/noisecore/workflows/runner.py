"""Run every workflow on many data sets, and record accuracy and time."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
lazy import polars as pl

from noisecore.docstrings import fill_docstring
from noisecore.ensemble.adapter import attach_frame
from noisecore.kernels.training import TrainingSet
from noisecore.outliers import METHODS
from noisecore.parallel import count_workers, map_blocks
from noisecore.parameters import check_choice, check_flag, check_integer, check_number
from noisecore.table import encode_labels, encode_table
from noisecore.table.folds import assign_folds
from noisecore.typing import TableLike, TargetLike
from noisecore.workflows import results
from noisecore.workflows.evaluator import WorkflowEvaluator
from noisecore.workflows.portfolio import (
    REMOVAL_FRACTIONS,
    Workflow,
    resolve_classifiers,
    to_unique_list,
)


@fill_docstring
def run_workflows(
    datasets: Mapping[str, tuple[TableLike, TargetLike]],
    path: str | os.PathLike[str],
    *,
    methods: Iterable[str] = tuple(METHODS),
    shares: Iterable[float] = REMOVAL_FRACTIONS,
    classifiers: Iterable[str] | Mapping[str, BaseEstimator] | None = None,
    n_folds: int = 5,
    max_rows: int | None = None,
    n_jobs: int | None = None,
    random_state: int = 0,
    verbose: bool = False,
) -> pl.DataFrame:
    """Cross-validate each classifier alone, and after each outlier method at each removal fraction.

    The defaults give 730 workflows. ``OutlierFilter`` scores and filters only the training folds,
    and the scores of a fold are reused for all fractions and classifiers.

    Results are appended to ``path`` as soon as a method has finished a fold, and those already in
    the file are not recomputed: call again to resume an interrupted run, or to add data sets and
    workflows. A workflow that raises an exception is recorded with its error, and is not retried.

    Parameters
    ----------
    datasets : dict
        A pair ``(X, y)`` for each data set name.
    path : str or path
        The CSV file of the results.
    methods : iterable of str
        Methods of ``outlier_scores``.
    shares : iterable of float in (0, 0.5]
        The fractions of the training rows to remove.
    classifiers : iterable of str, dict of names and classifiers, or None
        Results are keyed by name only, so rename a classifier whose parameters changed. ``None`` is
        all ten built-in names, which are our own choice because the paper names none:

        - ``"c45"``, ``"ripper"``, ``"one_r"``, ``"naive_bayes"``: those learners at their defaults.
        - ``"1nn"``, ``"5nn"``: ``NeighborsClassifier`` with 1 and 5 neighbours.
        - ``"weighted_stump"``: ``WeightedStumpClassifier(max_rows=2000)``.
        - ``"random_tree"``, ``"forest"``: ``ForestClassifier`` with one tree on all rows, and with
          30 trees.
        - ``"linear"``: ridge regression on the class indicators.
    n_folds : int
        The number of stratified folds. Duplicates are assigned to the same fold.
    max_rows : int or None
        A longer table is reduced to a stratified sample of this size.
    n_jobs : int or None
        The number of threads; ``None`` uses every core. Each workflow uses one thread. Threads
        started by a classifier's own ``n_jobs`` are not timed.
    random_state : int
        The seed of the sample, the folds and the workflows.

    Returns
    -------
    polars.DataFrame
        All results in ``path``, with one row for each data set, fold and workflow. The file has the
        same columns:

        - ``format``: the version of the file format, 1.
        - ``dataset``, ``fold``: the name of the data set, and the number of the test fold.
        - ``setup``: a hash of the data, folds and seed. Resuming with another one is an error.
        - ``classifier``, ``method``, ``share``: the workflow; ``none`` and 0 without elimination.
        - ``removed``, ``tested``: the numbers of removed training rows and of test rows.
        - ``accuracy``: the accuracy on the test fold; null after a failure.
        - ``seconds``: the thread's CPU time to score, threshold, fit and predict. A reused step is
          counted in full for each workflow.
        - ``error``: the exception of a failed workflow.

    References
    ----------
    Hetlerovič, Popelínský, Brazdil, Soares and Freitas (2022). On usefulness of outlier elimination
    in classification tasks: extended abstract. Based on their paper at the International Symposium
    on Intelligent Data Analysis (IDA 2022).

    Examples
    --------
    >>> import noisecore as nc
    >>> datasets = {"defects": nc.datasets.make_defects(100, 4, random_state=0)}
    >>> results = nc.run_workflows(
    ...     datasets, "results.csv", methods=["kdn"], shares=[0.05], classifiers=["c45"], n_folds=2
    ... )
    >>> results["method"].to_list()
    ['none', 'kdn', 'none', 'kdn']
    """
    models = resolve_classifiers(classifiers)
    names = [results.check_name("classifier", name) for name in models]
    fractions = [
        check_number("shares", fraction, 0, 0.5, brackets="(]")
        for fraction in to_unique_list(shares)
    ]
    batches = [[Workflow(name) for name in names]] + [
        [
            Workflow(name, check_choice("methods", method, METHODS), fraction)
            for fraction in fractions
            for name in names
        ]
        for method in to_unique_list(methods)
    ]
    check_integer("n_folds", n_folds, low=2)
    if max_rows is not None:
        check_integer("max_rows", max_rows, low=n_folds)
    seed = check_integer("random_state", random_state, 0, 2**32 - 1)
    count_workers(n_jobs)
    check_flag("verbose", verbose)
    if not isinstance(datasets, Mapping) or not datasets:
        raise ValueError("datasets must be a non-empty dict of names and (X, y) pairs")
    prepared_datasets = {
        results.check_name("data set", name): _prepare_dataset(name, pair, n_folds, max_rows, seed)
        for name, pair in datasets.items()
    }
    fingerprints = {
        name: _compute_fingerprint(*prepared, seed) for name, prepared in prepared_datasets.items()
    }

    path = Path(path)
    completed_keys = _read_completed_keys(path, fingerprints)
    results.prepare_to_append(path)
    for name, (data, folds) in prepared_datasets.items():
        blocks = [
            (fold, pending)
            for fold in np.unique(folds).tolist()
            for batch in batches
            if (
                pending := [
                    workflow for workflow in batch if (name, fold, *workflow) not in completed_keys
                ]
            )
        ]
        shared_arguments = data, folds, models, seed
        progress = name if verbose else None
        for rows in map_blocks(
            _run_block, blocks, *shared_arguments, n_jobs=n_jobs, progress=progress
        ):
            results.append_results(path, [(name, fingerprints[name], *row) for row in rows])
    return results.read_results(path)


def _prepare_dataset(
    name: str, pair: Any, n_folds: int, max_rows: int | None, seed: int
) -> tuple[TrainingSet, NDArray[np.intp]]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        raise ValueError(f"data set {name!r} must be a pair (X, y)")
    try:
        table = attach_frame(encode_table(pair[0]), pair[0])
        data = TrainingSet(table, encode_labels(pair[1], table.n_rows), np.ones(table.n_rows))
    except ValueError as error:
        raise ValueError(f"data set {name!r}: {error}") from None
    generator = np.random.default_rng(seed)
    if max_rows is not None and data.n_rows > max_rows:
        rows = generator.permutation(data.canonical_order)
        rows = rows[np.argsort(data.labels.codes[rows], stable=True)]
        data = data.take_rows(rows[(2 * np.arange(max_rows) + 1) * len(rows) // (2 * max_rows)])
    data = data.take_rows(data.canonical_order)
    folds = assign_folds(data.duplicate_ids, data.labels, n_folds, generator)
    if not np.ptp(folds):
        raise ValueError(f"data set {name!r} has too few distinct rows to cross-validate")
    return data, folds


def _compute_fingerprint(data: TrainingSet, folds: NDArray[np.intp], seed: int) -> str:
    digest = hashlib.blake2b(str(seed).encode(), digest_size=6)
    for array in (data.table.values, data.table.schema.is_categorical, data.labels.codes, folds):
        digest.update(np.nan_to_num(array.astype("<f8"), nan=np.inf).tobytes())
    # The prefix prevents spreadsheets from parsing the digest as a number.
    return f"s{digest.hexdigest()}"


def _read_completed_keys(path: Path, fingerprints: Mapping[str, str]) -> set[tuple[Any, ...]]:
    if not path.exists():
        return set()
    stored_results = results.read_results(path)
    for name, fingerprint in stored_results.select("dataset", "setup").unique().iter_rows():
        if fingerprints.get(name, fingerprint) != fingerprint:
            raise ValueError(
                f"{path} contains results for {name!r} from other data, folds or another seed; "
                "use another name or file"
            )
    return set(stored_results.select(results.KEY).iter_rows())


def _run_block(
    data: TrainingSet,
    folds: NDArray[np.intp],
    classifiers: Mapping[str, BaseEstimator],
    seed: int,
    block: tuple[int, list[Workflow]],
) -> list[tuple[Any, ...]]:
    fold, workflows = block
    evaluator = WorkflowEvaluator(data, folds == fold, classifiers, seed, n_jobs=1)
    true_codes, rows = evaluator.test.labels.codes, []
    for workflow in workflows:
        predictions, removed_count, seconds, error = evaluator.run(workflow)
        accuracy = None if error else float(np.mean(predictions == true_codes))
        rows.append(
            (fold, *workflow, removed_count, len(true_codes), accuracy, f"{seconds:.6f}", error)
        )
    return rows

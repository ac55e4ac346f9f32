"""Learn the order in which to evaluate workflows from the results on other data sets."""

import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from noisecore.docstrings import fill_docstring
from noisecore.estimator import Estimator
from noisecore.io.atomic import write_files
from noisecore.parameters import check_choice, check_flag, check_number
from noisecore.typing import CategoricalFeatures, RandomStateLike, TableLike, TargetLike
from noisecore.workflows.portfolio import NO_METHOD, Workflow, to_unique_list
from noisecore.workflows.ranking import LossCurve, PerformanceMatrix, ResultsLike
from noisecore.workflows.search import Recommendation, search_workflows

_FORMAT = 1
_BUILT_IN_RANKING_PATH = Path(__file__).with_name("ranking.json")


class RecommenderEvaluation(NamedTuple):
    """The result of ``WorkflowRecommender.evaluate``, with one entry for each left-out data set.

    Attributes
    ----------
    datasets : list of str
        The names of the data sets.
    curves : list of LossCurve
        Each has the arrays ``seconds`` and ``losses``. A loss is the best accuracy of all workflows
        minus the best accuracy obtained by that time. At time 0 it is that of the worst workflow.
    mean_interval_losses : ndarray of shape (n_datasets,)
        The mean of each curve over ``interval``.
    final_losses : ndarray of shape (n_datasets,)
        The loss after every workflow in the ranking has been evaluated.
    portfolio_sizes : ndarray of shape (n_datasets,)
        The number of workflows in the ranking.
    """

    datasets: list[str]
    curves: list[LossCurve]
    mean_interval_losses: NDArray[np.float64]
    final_losses: NDArray[np.float64]
    portfolio_sizes: NDArray[np.intp]


class WorkflowRecommender(Estimator):
    """Order workflows by their average rank on past data sets, and evaluate them on new data.

    A workflow removes outliers from the training rows and then fits a classifier. ``fit`` reduces
    the workflows to the competitive ones, ranks those by A3R on each data set (ties get their mean
    rank), and sorts them by mean rank, which is the paper's AR*. ``WorkflowRecommender.load()``
    returns the built-in ranking.

    Parameters
    ----------
    power : float in [0, 1]
        The exponent of time in A3R, which is ``accuracy / seconds**power`` over all folds.
    reduce : bool
        Whether to rank only the workflows that satisfy ``top`` and ``min_frequency``.
    top : float in (0, 1]
        A workflow is competitive if it is in this top fraction, by A3R or by accuracy, on
        some data set. Ties go to the faster workflow.
    min_frequency : float in [0, 1]
        A workflow's method must occur in at least this fraction of the competitive workflows.
        The paper gives no value, so the default is our own.
    methods : list of str or None
        Consider only these methods; ``[]`` ranks only the classifiers without elimination.

    Attributes
    ----------
    ranking_ : list of Workflow
        Best first. Each has a ``classifier``, a ``method``, the fraction of rows that it removes
        (``share``), and ``build()``, which returns it as an unfitted classifier.
    mean_ranks_ : ndarray of shape (n_workflows,)
        The mean rank of each workflow in ``ranking_``.
    method_frequencies_ : dict
        Each method's fraction of the competitive workflows.

    References
    ----------
    Hetlerovič, Popelínský, Brazdil, Soares and Freitas (2022). On usefulness of outlier elimination
    in classification tasks: extended abstract. Based on their paper at the International Symposium
    on Intelligent Data Analysis (IDA 2022).

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = nc.datasets.make_defects(200, 4, random_state=0)
    >>> result = nc.WorkflowRecommender.load().recommend(X, y, budget=0.05)
    >>> model = result.best.workflow.build().fit(X, y)
    >>> model.predict(X).shape
    (200,)
    """

    def __init__(
        self,
        *,
        power: float = 1 / 64,
        reduce: bool = True,
        top: float = 0.01,
        min_frequency: float = 0.1,
        methods: Iterable[str] | None = None,
    ) -> None:
        self.power = power
        self.reduce = reduce
        self.top = top
        self.min_frequency = min_frequency
        self.methods = methods

    def fit(self, results: ResultsLike) -> Self:
        """Learn the ranking from the results of ``run_workflows``. Failed workflows rank last.

        Parameters
        ----------
        results : path or DataFrame
            The results file, or a frame with the columns ``dataset``, ``classifier``, ``method``,
            ``share``, ``accuracy`` and ``seconds``; ``fold`` and ``tested`` are optional.
        """
        performance = PerformanceMatrix.from_results(results)
        columns, self.mean_ranks_, self.method_frequencies_ = self._rank_workflows(performance)
        self.ranking_ = [performance.workflows[column] for column in columns]
        return self

    @fill_docstring
    def evaluate(
        self,
        results: ResultsLike,
        interval: tuple[float, float] = (0.01, 10.0),
        log_time: bool = True,
    ) -> RecommenderEvaluation:
        """Compute each data set's loss curve, from a ranking fitted on the other data sets.

        The reduction is also repeated without that data set. The recommender is not changed.

        Parameters
        ----------
        results : path or DataFrame
            The results of ``run_workflows`` on at least two data sets.
        interval : tuple of two floats
            The start and end, in seconds, of the interval over which each curve is averaged.
        log_time : bool
            Whether to average on a logarithmic time axis.

        Returns
        -------
        :class:`~noisecore.workflows.recommender.RecommenderEvaluation`
            The ``curves``, ``mean_interval_losses`` and ``final_losses`` of the data sets.
        """
        performance = PerformanceMatrix.from_results(results)
        if len(performance.datasets) < 2:
            raise ValueError("results must cover at least two data sets, to leave one out")
        orders = [
            self._rank_workflows(performance.drop_dataset(dataset_index))[0]
            for dataset_index in range(len(performance.datasets))
        ]
        curves = [
            performance.compute_loss_curve(dataset_index, order)
            for dataset_index, order in enumerate(orders)
        ]
        return RecommenderEvaluation(
            performance.datasets,
            curves,
            np.array([curve.compute_mean_interval_loss(*interval, log_time) for curve in curves]),
            np.array([curve.losses[-1] for curve in curves]),
            np.array([len(order) for order in orders]),
        )

    @fill_docstring
    def recommend(
        self,
        X: TableLike,
        y: TargetLike,
        budget: float = 10.0,
        *,
        metric: Literal["accuracy", "balanced_accuracy"] = "accuracy",
        classifiers: Mapping[str, BaseEstimator] | None = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = 0,
        verbose: bool = False,
    ) -> Recommendation:
        """Validate the ranked workflows on 75% of the rows, and test the best on the other 25%.

        Validation uses five folds, or for a long table only as many as contain 10,000 rows. Every
        split is stratified, and keeps duplicates together.

        Parameters
        ----------
        budget : float
            The wall-clock timeout in seconds, after which the search starts no further fit. One
            classifier is always evaluated, and the two fits for the test are not counted.
        metric : {"accuracy", "balanced_accuracy"}
            The validation and test score. Balanced accuracy is the mean recall of the classes.
        classifiers : dict or None
            The classifiers for the names in the ranking that are not built in.
        random_state : int, Generator, RandomState or None
            The seed. It gives the same result if the same workflows finish within ``budget``.

        Returns
        -------
        :class:`~noisecore.workflows.search.Recommendation`
            ``best`` is the selected workflow. ``gain`` is the test score with elimination minus
            that without, and ``margin`` the half-width of its 95% interval.
        """
        self._check_fitted()
        return search_workflows(
            self.ranking_,
            X,
            y,
            budget=budget,
            metric=metric,
            classifiers=classifiers,
            categorical_features=categorical_features,
            n_jobs=n_jobs,
            random_state=random_state,
            verbose=verbose,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the parameters and the fitted attributes to ``path`` as JSON."""
        self._check_fitted()
        methods = None if self.methods is None else to_unique_list(self.methods)
        metadata = {
            "format": _FORMAT,
            "parameters": self.get_params() | {"methods": methods},
            "method_frequencies": self.method_frequencies_,
        }
        ranked = zip(self.ranking_, self.mean_ranks_.tolist(), strict=True)
        lines = ",\n".join(f"  {json.dumps([*workflow, rank])}" for workflow, rank in ranked)
        metadata_json = json.dumps(metadata, indent=1, default=np.generic.item).removesuffix("\n}")
        write_files({Path(path): f'{metadata_json},\n "ranking": [\n{lines}\n ]\n}}\n'.encode()})

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> Self:
        """Read the file that ``save`` wrote to ``path``, or by default the built-in ranking."""
        path = _BUILT_IN_RANKING_PATH if path is None else Path(path)
        try:
            saved = json.loads(path.read_bytes())
            if saved["format"] != _FORMAT:
                raise ValueError(f"its format is {saved['format']!r}")
            recommender = cls(**saved["parameters"])
            recommender.method_frequencies_ = saved["method_frequencies"]
            classifiers, methods, fractions, ranks = zip(*saved["ranking"], strict=True)
            names = map(str, classifiers), map(str, methods)
            recommender.ranking_ = list(map(Workflow, *names, map(float, fractions), strict=True))
            recommender.mean_ranks_ = np.array(ranks, dtype=np.float64)
        except (ValueError, LookupError, TypeError) as error:
            raise ValueError(f"{path} is not a ranking of format {_FORMAT}: {error}") from None
        return recommender

    def _check_fitted(self) -> None:
        check_is_fitted(self, msg="This %(name)s has no ranking: call fit, or use %(name)s.load()")

    def _rank_workflows(
        self, performance: PerformanceMatrix
    ) -> tuple[NDArray[np.intp], NDArray[np.float64], dict[str, float]]:
        power = check_number("power", self.power, 0, 1)
        top = check_number("top", self.top, 0, 1, brackets="(]")
        min_frequency = check_number("min_frequency", self.min_frequency, 0, 1)
        columns = np.arange(len(performance.workflows))
        if self.methods is not None:
            available_methods = sorted({NO_METHOD, *performance.methods.tolist()})
            selected_methods = [
                check_choice("methods", name, available_methods)
                for name in to_unique_list(self.methods)
            ]
            columns = performance.select_by_methods(columns, selected_methods)
        competitive = performance.find_competitive(columns, power, top)
        frequencies = performance.compute_method_frequencies(competitive)
        if check_flag("reduce", self.reduce):
            frequent_methods = [
                name for name, frequency in frequencies.items() if frequency >= min_frequency
            ]
            columns = performance.select_by_methods(competitive, frequent_methods)
        if not len(columns):
            raise ValueError("no workflow remains; lower min_frequency or extend methods")
        ranks = performance.compute_mean_ranks(columns, power)
        order = np.argsort(ranks, stable=True)
        return columns[order], ranks[order], frequencies

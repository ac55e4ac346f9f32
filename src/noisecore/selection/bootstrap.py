"""An ensemble of one ranker over resamples of the rows."""

import numpy as np
from numpy.typing import NDArray

from noisecore.aggregation import METHODS, aggregate_ranks
from noisecore.base.selector import Selector
from noisecore.parallel import map_blocks
from noisecore.parameters import check_choice, check_integer, draw_seeds, make_generator
from noisecore.selection.rankers import (
    Ranker,
    RankerLike,
    convert_ranks_to_scores,
    rank_columns,
    resolve_ranker,
)
from noisecore.selection.resampling import Resampler, encode_target_for
from noisecore.table import Table, Target
from noisecore.typing import CategoricalFeatures, RandomStateLike, TargetLike


class BootstrapSelector(Selector):
    """Run one ranker on many resamples of the rows, and aggregate its rankings.

    The aggregate depends less on individual rows than a single ranking does.

    Parameters
    ----------
    ranker : str, estimator or callable
        Any ranker that ``HybridRankSelector`` accepts in ``rankers``.
    n_resamples : int
        The number of resamples, which are stratified by class or by quartile of a numeric target.
    subsample : float or None
        Sample this fraction of each class without replacement. ``None`` draws bootstrap samples,
        whose duplicate rows bias neighbour-based rankers and deep trees.
    aggregation : str
        A method of ``aggregate_ranks``. Ties are broken by mean rank.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (n_features,)
        The mean rank on a scale from 1 (always first) down to 0 (a constant column).
    ranking_ : ndarray of shape (n_features,)
        The aggregated rank of each column, from 1 for the best.
    resample_ranks_ : ndarray of shape (n_resamples, n_features)
        The ranks in each resample.

    Examples
    --------
    >>> import noisecore as nc
    >>> import numpy as np
    >>> X = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    >>> y = X[:, 1] + X[:, 4] > 0
    >>> nc.BootstrapSelector("gain_ratio", 2, random_state=0).fit(X, y).get_support(indices=True)
    array([1, 4])
    """

    def __init__(
        self,
        ranker: RankerLike = "information_gain",
        n_features_to_select: float | None = None,
        *,
        n_resamples: int = 30,
        subsample: float | None = None,
        aggregation: str = "borda",
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
        random_state: RandomStateLike = None,
        verbose: bool = False,
    ) -> None:
        self.ranker = ranker
        self.n_features_to_select = n_features_to_select
        self.n_resamples = n_resamples
        self.subsample = subsample
        self.aggregation = aggregation
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _encode_target(self, y: TargetLike, n_rows: int) -> Target:
        return encode_target_for(resolve_ranker(self.ranker), y, n_rows)

    def _fit(self, table: Table, y: TargetLike) -> None:
        selected_count = self._resolve_feature_count(self.n_features_to_select)
        method = check_choice("aggregation", self.aggregation, METHODS)
        n_resamples = check_integer("n_resamples", self.n_resamples)
        seeds = draw_seeds(make_generator(self.random_state), n_resamples)
        shared = (
            resolve_ranker(self.ranker),
            Resampler.from_data(table, self._encode_target(y, table.n_rows), self.subsample),
            self.n_jobs,
        )
        progress = self._get_progress_label("Resamples")
        results = map_blocks(_rank_resample, seeds, *shared, n_jobs=self.n_jobs, progress=progress)
        self.resample_ranks_ = ranks = np.array(list(results))

        consensus = aggregate_ranks(
            ranks=ranks, method=method, random_state=seeds[0], n_jobs=self.n_jobs
        )
        self.feature_importances_ = convert_ranks_to_scores(ranks.mean(axis=0), table)
        self.ranking_ = np.argsort(np.lexsort((ranks.mean(axis=0), consensus.ranks))) + 1
        self.support_ = self.ranking_ <= selected_count


def _rank_resample(
    ranker: Ranker, resampler: Resampler, n_jobs: int | None, seed: int
) -> NDArray[np.float64]:
    return rank_columns(ranker, *resampler.draw_sample(seed), seed + 1, n_jobs)

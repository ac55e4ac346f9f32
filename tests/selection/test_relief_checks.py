import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import noisecore as nc
from tests.selection.test_selectors import assert_informative_columns_rank_first

SELECTORS = [
    nc.ReliefF(),
    nc.MAPRelief(),
    nc.ParzenRelief(),
    nc.MeanVarianceRelief(),
    nc.SURF(),
    nc.SURFStar(),
    nc.MultiSURF(),
    nc.MultiSURFStar(),
    nc.RReliefF(),
    nc.TuRF(step=0.5),
    nc.IterativeRelief(max_iter=2),
    nc.VLSRelief(n_rounds=1, random_state=0),
    nc.PermutationSelector(fdr=0.99, n_permutations=3, random_state=0),
    nc.BayesErrorSelector(1),
]


@parametrize_with_checks([*SELECTORS, nc.LeadersSubleaders()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_interacting_columns_rank_first(selector):
    if isinstance(selector, nc.VLSRelief):
        # A single round may put the two columns in different subsets.
        selector = clone(selector).set_params(n_rounds=None)
    assert_informative_columns_rank_first(selector, np.multiply)


@pytest.mark.parametrize("selector", SELECTORS, ids=repr)
def test_verbose_shows_progress(selector, capsys):
    clone(selector).set_params(verbose=True).fit(*nc.datasets.make_defects(100, 4, random_state=0))
    assert "%" in capsys.readouterr().err

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multicomp import tukeyhsd

import noisecore as nc


@pytest.fixture(scope="module", params=[(2, 3), (5, 4), (7, 3)], ids=str)
def responses(request):
    n_filters, n_learners = request.param
    rng = np.random.default_rng(n_filters)
    effects = rng.permutation(n_filters)[:, None] + rng.normal(size=n_learners)
    return effects + rng.normal(size=request.param)


@pytest.fixture(scope="module")
def model(responses):
    filters, learners = np.indices(responses.shape).reshape(2, -1)
    frame = pd.DataFrame({"y": responses.ravel(), "f": filters, "l": learners})
    return ols("y ~ C(f) + C(l)", frame).fit()


def test_the_table_equals_statsmodels(responses, model):
    actual, expected = pd.DataFrame(nc.Anova(responses).table()), anova_lm(model)
    np.testing.assert_allclose(actual[["df", "ss", "ms", "f", "p_value"]], expected, rtol=1e-9)
    np.testing.assert_allclose(actual["variation"], expected["sum_sq"] / expected["sum_sq"].sum())


def test_contrasts_equal_statsmodels(responses, model):
    n_filters = len(responses)
    first_vs_others, last_vs_first = (
        np.r_[1, np.full(n_filters - 1, -1 / (n_filters - 1))],
        np.eye(n_filters)[-1] - np.eye(n_filters)[0],
    )
    for coefficients, weights in [(None, first_vs_others), (last_vs_first, last_vs_first)]:
        actual = nc.Anova(responses, alpha=0.05).contrast(coefficients)
        test = model.t_test([0, *(weights[1:]), *np.zeros(responses.shape[1] - 1)])
        margin = np.ptp(test.conf_int(0.05)) / 2
        assert actual == pytest.approx((test.effect[0], margin, float(test.pvalue)))


def test_tukey_groups_equal_statsmodels_on_the_two_factor_error(responses, model):
    anova, (n_filters, n_learners) = nc.Anova(responses), responses.shape
    df = model.df_resid / n_filters  # statsmodels takes it for each group
    expected = tukeyhsd(responses.mean(axis=1), n_learners, float(model.mse_resid), df, alpha=0.1)
    groups = anova.groups()
    differ = [not set(groups[a]) & set(groups[b]) for a, b in combinations(range(n_filters), 2)]
    assert differ == expected[1].tolist()
    assert anova.hsd == pytest.approx(np.ptp(expected[4][0]) / 2, rel=1e-6)


def test_analytic_example():
    # The residuals are all +-1, so the error's mean square is 8 / 3; q(0.05; 4, 3) is 6.825.
    anova = nc.Anova([[21, 19], [-1, 1], [6, 4], [9, 11]], alpha=0.05)
    assert [row["ss"] for row in anova.table()] == pytest.approx([437.5, 0, 8])
    assert anova.hsd == pytest.approx(6.825 * (4 / 3) ** 0.5, abs=1e-3)
    assert anova.groups() == ["c", "a", "ab", "b"]
    assert anova.contrast().estimate == pytest.approx(15)


def test_the_papers_equation_4_and_critical_values():
    assert round(nc.contrast([0.964, 0.951, 0.927, 0.925, 0.886]), 3) == 0.042
    rows = nc.Anova(np.random.default_rng(0).random((5, 4))).table()
    assert [round(row["f_critical"], 2) for row in rows[:2]] == [2.48, 2.61]


def test_rounding_error_is_not_significant():
    constant = nc.Anova(np.tile([0.1, 0.7, 0.3], (3, 1)))
    assert (constant.table()[0]["p_value"], constant.contrast().p_value) == (1, 1)
    assert constant.groups() == ["a", "a", "a"]
    additive = nc.Anova(np.add.outer([0.3, 0.1, 0.1], [0.1, 0.7]))
    assert (additive.table()[0]["p_value"], additive.contrast().p_value) == (0, 0)
    assert additive.groups() == ["b", "a", "a"]


def test_invalid_input_raises():
    for responses in ([[1, 2]], [1, 2], [[1, 2], [3, np.nan]]):
        with pytest.raises(ValueError, match="responses"):
            nc.Anova(responses)
    for coefficients in ([1, 1], [0, 0], [1, 0, -1]):
        with pytest.raises(ValueError, match="coefficients"):
            nc.contrast([1, 2], coefficients)

"""Each plot displays the values of the result that it is passed."""

import io
import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot, rc_context
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

import noisecore as nc
from noisecore.workflows.ranking import LossCurve

X, Y = nc.datasets.make_defects(300, 4, faulty=0.3, flip=0.1, random_state=0)


@pytest.fixture(autouse=True)
def headless_backend():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def voting_filter():
    return nc.MultiplePartitioningFilter(["c45", "one_r"], 3, 5, n_folds=2, random_state=0).fit(
        X, Y
    )


def get_row_labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_feature_scores():
    selector = nc.ReliefF(2, n_samples=50, random_state=0).fit(X, Y)
    top_columns = selector.ranking_.argsort()[:3]
    ax = nc.plot.feature_scores(selector, top=3)
    assert get_row_labels(ax) == [f"x{column}" for column in top_columns]
    assert_allclose(
        [bar.get_width() for bar in ax.patches], selector.feature_importances_[top_columns]
    )
    spans = [np.ptp(line[:, 0]) for line in ax.collections[0].get_segments()]
    assert_allclose(spans, 2 * selector.standard_errors_[top_columns])
    assert ax.get_title("left") == "3 of 4 features"
    first, second, third = (bar.get_facecolor() for bar in ax.patches)
    assert first == second != third
    unmarked = nc.plot.feature_scores(selector, mark_selected=False)
    assert {bar.get_facecolor() for bar in unmarked.patches} == {first}


def test_infinite_score_is_drawn_as_text():
    selector = nc.ReliefF().fit(X, Y)
    selector.feature_importances_[selector.ranking_.argmin()] = np.inf
    assert [text.get_text() for text in nc.plot.feature_scores(selector).texts] == [" inf"]


def test_labels_disable_mathtext_and_caller_figure_keeps_its_size():
    names = [r"$\nosuch{$", r"a\$b$", "cost in $ or $", "_private"]
    figure, svg = Figure((5, 5)), io.StringIO()
    ax = figure.subplots()
    assert nc.plot.feature_scores(nc.ReliefF().fit(pl.DataFrame(X, names), Y), ax=ax) is ax
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    assert all(f">{name}</text>" in svg.getvalue() for name in names)
    assert figure.get_figheight() == 5


def test_votes_against_level(voting_filter):
    ax, votes = nc.plot.votes_against_level(voting_filter, Y), voting_filter.votes_.sum(axis=(1, 2))
    assert get_legend_labels(ax) == ["all rows", "class 0", "class 1", "level 5"]
    for line, class_votes in zip(ax.lines, [votes, votes[Y == 0], votes[Y == 1]], strict=False):
        assert_allclose(
            line.get_ydata(), [100 * np.mean(class_votes >= level) for level in range(1, 7)]
        )
    assert get_legend_labels(nc.plot.votes_against_level(voting_filter)) == ["all rows", "level 5"]


def test_noise_scores_count_every_row_once(voting_filter):
    for fitted in (nc.OutlierFilter().fit(X, Y), voting_filter):
        unflagged_counts, flagged_counts = (
            patch.get_data().values for patch in nc.plot.noise_scores(fitted).patches
        )
        assert (unflagged_counts.sum(), flagged_counts.sum()) == (
            len(fitted.sample_indices_),
            fitted.noise_mask_.sum(),
        )
    assert_array_equal(
        unflagged_counts + flagged_counts, np.bincount(voting_filter.votes_.sum(axis=(1, 2)))
    )


def test_rank_agreement():
    ax = nc.plot.rank_agreement([[1, 2, 3], [1, 3, 2], [3, 2, 1]], names=list("abc"))
    assert get_row_labels(ax) == list("abc")
    assert_allclose(ax.collections[0].get_array()[0], [0, 100 / 3, 100])
    by_orders = nc.plot.rank_agreement(orders=[["x", "y"], ["y", "x"]])
    assert [text.get_text() for text in by_orders.texts] == ["0", "100", "100", "0"]
    hybrid = nc.HybridRankSelector(2, rankers=["chi_square", "relieff"], aggregations=["borda"])
    names = get_row_labels(nc.plot.rank_agreement(hybrid.fit(X, Y)))
    assert names == ["chi_square", "relieff", "borda", "consensus"]


def test_boruta_history():
    boruta = nc.Boruta(max_iter=12, random_state=0).fit(X, Y)
    ax, best_column = nc.plot.boruta_history(boruta, top=1), boruta.ranking_.argmin()
    importances, mean, shadow, _ = (line.get_ydata() for line in ax.lines)
    assert_array_equal(importances, boruta.importance_history_[:, best_column])
    assert mean[-1] == pytest.approx(boruta.feature_importances_[best_column])
    assert_array_equal(shadow, boruta.shadow_history_)
    assert [text.get_text() for text in ax.texts] == [f"x{best_column}"]


def test_cost_against_filter():
    filters = {"tree": nc.ClassificationFilter(n_folds=2)}
    comparison = nc.compare_filters(X, Y, filters, ["c45", "one_r"], cost_ratios=[2, 20], cv=2)
    for requested_ratio, ratio in ((None, 2), (20, 20)):
        ax, summary = (
            nc.plot.cost_against_filter(comparison, requested_ratio),
            comparison.summary.filter(cost_ratio=ratio),
        )
        assert get_row_labels(ax) == summary["filter"].to_list()
        assert_allclose(ax.lines[0].get_xdata().astype(float), summary["cost"])
        costs = comparison.costs.filter(cost_ratio=ratio)["cost"]
        assert_allclose(ax.collections[0].get_offsets()[:, 0], costs)
    with pytest.raises(ValueError, match="cost_ratio must be one of"):
        nc.plot.cost_against_filter(comparison, 3)


def test_loss_curves_average_the_data_sets():
    def make_curve(seconds, losses):
        return LossCurve(np.array(seconds), np.array(losses))

    evaluation = SimpleNamespace(
        curves=[make_curve([0, 1, 4], [0.4, 0.2, 0]), make_curve([0, 2], [0.2, 0.1])]
    )
    ax = nc.plot.loss_curves(evaluation)
    assert_allclose(ax.lines[0].get_xydata(), [[0.5, 30], [1, 20], [2, 15], [4, 5]])
    assert get_legend_labels(nc.plot.loss_curves({"full": evaluation, "_reduced": evaluation})) == [
        "full",
        "_reduced",
    ]


def test_invalid_input_raises(voting_filter):
    with pytest.raises(NotFittedError):
        nc.plot.feature_scores(nc.ReliefF())
    with pytest.raises(ValueError, match="2 lists"):
        nc.plot.rank_agreement([[1, 2], [2, 1]], names=["a"])
    for name in set(nc.plot.__all__) - {"noise_scores", "votes_against_level"}:
        with pytest.raises(ValueError, match="got MultiplePartitioningFilter"):
            getattr(nc.plot, name)(voting_filter)
    with pytest.raises(ValueError, match="level of votes"):
        nc.plot.votes_against_level(nc.NeighborFilter().fit(X, Y))


def test_missing_matplotlib_error_names_the_extra(voting_filter, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"noisecore\[report\]"):
        nc.plot.noise_scores(voting_filter)

"""Results display as tables in a notebook, with names and escaped text."""

import re

import numpy as np
import polars as pl

import noisecore as nc

X = pl.DataFrame({"noise": np.arange(40) % 3, "<b>": np.arange(40) // 15, "constant": [1] * 40})
Y = np.arange(40) >= 20


def get_cells(result):
    assert result._repr_html_() == result.to_html()
    return re.findall("<td.*?>(.*?)</td>", result.to_html())


def test_audit_names_its_columns():
    cells = get_cells(nc.audit(X.rename({"constant": "<i>"}), Y))
    assert cells[cells.index("Constant columns") + 1] == "&lt;i&gt;"


def test_stability_lists_the_most_frequent_feature_first():
    selector = nc.ScoreSelector(n_features_to_select=1)
    stability = nc.selection_stability(selector, X, Y, n_resamples=3, random_state=0)
    assert get_cells(stability)[:4] == ["&lt;b&gt;", "1", "noise", "0"]


def test_consensus_lists_the_best_100_items():
    order = [f"<{number}>" for number in range(150, 0, -1)]
    consensus = nc.aggregate_ranks(orders=[order], method="borda")
    cells = get_cells(consensus)
    assert cells[:2] == ["1", "&lt;150&gt;"] and len(cells) == 300
    assert "the first 100 of 150" in consensus.to_html()

"""The selectors by name, for ``--method`` and for rankers. Importing this module is fast."""

from collections.abc import Mapping
from typing import NamedTuple


class SelectorSpec(NamedTuple):
    class_name: str
    fixed_parameters: Mapping[str, object] = {}
    numeric_target: bool = False
    """The target is numeric, also for a selector that wraps this one."""
    rank_selects_all: bool = False
    """``rank`` sets ``n_features_to_select=1.0``. Otherwise the selector orders only the features
    that it selects, or spends most of its time on estimating their number."""


SELECTORS = {
    "auto": SelectorSpec("AutoSelector"),
    "relieff": SelectorSpec("ReliefF"),
    "rrelieff": SelectorSpec("RReliefF", numeric_target=True),
    "parzen-relief": SelectorSpec("ParzenRelief"),
    "map-relief": SelectorSpec("MAPRelief"),
    "mean-variance-relief": SelectorSpec("MeanVarianceRelief"),
    "surf": SelectorSpec("SURF"),
    "surf-star": SelectorSpec("SURFStar"),
    "multisurf": SelectorSpec("MultiSURF"),
    "multisurf-star": SelectorSpec("MultiSURFStar"),
    "turf": SelectorSpec("TuRF"),
    "iterative-relief": SelectorSpec("IterativeRelief"),
    "vls-relief": SelectorSpec("VLSRelief"),
    "permutation": SelectorSpec("PermutationSelector"),
    "bayes-error": SelectorSpec("BayesErrorSelector"),
    **{
        name.replace("_", "-"): SelectorSpec("ScoreSelector", {"method": name})
        for name in ("information_gain", "gain_ratio", "chi_square", "fisher_score")
    },
    **{
        name: SelectorSpec("InformationSelector", {"method": name}, rank_selects_all=True)
        for name in ("mrmr", "jmi", "cmim", "fcbf", "cfs")
    },
    "boruta": SelectorSpec("Boruta"),
    "hybrid": SelectorSpec("HybridRankSelector", rank_selects_all=True),
    "cluster": SelectorSpec("ClusterSelector"),
    "bootstrap": SelectorSpec("BootstrapSelector"),
}

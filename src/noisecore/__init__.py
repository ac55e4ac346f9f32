"""Find mislabelled rows and rank features in large, dirty tables."""

# The first import of a subpackage binds its name here. Import it now, so that the function
# ``audit`` below rebinds the name last.
from noisecore import audit as _audit_package  # noqa: F401
from noisecore.version import __version__ as __version__
lazy from noisecore import datasets, kernels, plot
lazy from noisecore.aggregation import (
    Consensus,
    aggregate_ranks,
    footrule_distance,
    kendall_distance,
    kendall_distance_matrix,
)
lazy from noisecore.audit.checks import audit
lazy from noisecore.clustering.farthest_first import FarthestFirst
lazy from noisecore.clustering.leaders import LeadersSubleaders
lazy from noisecore.distributed import read_folder
lazy from noisecore.evaluation.anova import Anova, contrast
lazy from noisecore.evaluation.balanced import BalancedClassifier
lazy from noisecore.evaluation.compare import compare_filters
lazy from noisecore.evaluation.costs import (
    ecm,
    ecm_scorer,
    error_rate_scorer,
    error_rates,
    necm,
    necm_scorer,
)
lazy from noisecore.evaluation.effort import (
    effort_scorer,
    initial_false_alarms,
    popt,
    recall_at_effort,
)
lazy from noisecore.filters import (
    ClassificationFilter,
    CleanedClassifier,
    EnsembleFilter,
    IterativePartitioningFilter,
    MultiplePartitioningFilter,
)
lazy from noisecore.filters.good_rules import GoodRulesFilter
lazy from noisecore.filters.label_noise import LabelNoiseFilter
lazy from noisecore.filters.neighbor import NeighborFilter
lazy from noisecore.filters.outlier import OutlierFilter
lazy from noisecore.io import read_table
lazy from noisecore.io.preflib import read_preflib
lazy from noisecore.learners.c45 import C45Classifier
lazy from noisecore.learners.forest import ForestClassifier
lazy from noisecore.learners.forest_regressor import ForestRegressor
lazy from noisecore.learners.naive_bayes import NaiveBayesClassifier
lazy from noisecore.learners.neighbors import NeighborsClassifier
lazy from noisecore.learners.one_r import OneRClassifier
lazy from noisecore.learners.ripper import RipperClassifier
lazy from noisecore.learners.weighted_stump import WeightedStumpClassifier
lazy from noisecore.loading.dataset import load_dataset
lazy from noisecore.outliers import outlier_scores, rf_oex_factors
lazy from noisecore.parallel import use_dask
lazy from noisecore.selection.auto import AutoSelector
lazy from noisecore.selection.bayes_error import BayesErrorSelector
lazy from noisecore.selection.bootstrap import BootstrapSelector
lazy from noisecore.selection.boruta import Boruta
lazy from noisecore.selection.cluster import ClusterSelector
lazy from noisecore.selection.hybrid import HybridRankSelector
lazy from noisecore.selection.information import InformationSelector
lazy from noisecore.selection.relief.nearest import MAPRelief, ReliefF
lazy from noisecore.selection.relief.parzen import MeanVarianceRelief, ParzenRelief
lazy from noisecore.selection.relief.permutation import PermutationSelector
lazy from noisecore.selection.relief.regression import RReliefF
lazy from noisecore.selection.relief.surf import SURF, MultiSURF, MultiSURFStar, SURFStar
lazy from noisecore.selection.relief.wide import IterativeRelief, TuRF, VLSRelief
lazy from noisecore.selection.scores import (
    ScoreSelector,
    chi_square,
    fisher_score,
    gain_ratio,
    information_gain,
)
lazy from noisecore.selection.stability import selection_stability
lazy from noisecore.workflows import WorkflowRecommender, run_workflows

__all__ = [
    "SURF",
    "Anova",
    "AutoSelector",
    "BalancedClassifier",
    "BayesErrorSelector",
    "BootstrapSelector",
    "Boruta",
    "C45Classifier",
    "ClassificationFilter",
    "CleanedClassifier",
    "ClusterSelector",
    "Consensus",
    "EnsembleFilter",
    "FarthestFirst",
    "ForestClassifier",
    "ForestRegressor",
    "GoodRulesFilter",
    "HybridRankSelector",
    "InformationSelector",
    "IterativePartitioningFilter",
    "IterativeRelief",
    "LabelNoiseFilter",
    "LeadersSubleaders",
    "MAPRelief",
    "MeanVarianceRelief",
    "MultiSURF",
    "MultiSURFStar",
    "MultiplePartitioningFilter",
    "NaiveBayesClassifier",
    "NeighborFilter",
    "NeighborsClassifier",
    "OneRClassifier",
    "OutlierFilter",
    "ParzenRelief",
    "PermutationSelector",
    "RReliefF",
    "ReliefF",
    "RipperClassifier",
    "SURFStar",
    "ScoreSelector",
    "TuRF",
    "VLSRelief",
    "WeightedStumpClassifier",
    "WorkflowRecommender",
    "aggregate_ranks",
    "audit",
    "chi_square",
    "compare_filters",
    "contrast",
    "datasets",
    "ecm",
    "ecm_scorer",
    "effort_scorer",
    "error_rate_scorer",
    "error_rates",
    "fisher_score",
    "footrule_distance",
    "gain_ratio",
    "information_gain",
    "initial_false_alarms",
    "kendall_distance",
    "kendall_distance_matrix",
    "kernels",
    "load_dataset",
    "necm",
    "necm_scorer",
    "outlier_scores",
    "plot",
    "popt",
    "read_folder",
    "read_preflib",
    "read_table",
    "recall_at_effort",
    "rf_oex_factors",
    "run_workflows",
    "selection_stability",
    "use_dask",
]

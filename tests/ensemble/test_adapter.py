"""Third-party classifiers as learners, and inside ``CleanedClassifier``."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from imblearn import pipeline as imblearn_pipeline
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

import noisecore as nc
from noisecore.filters.label_noise.filter import ACTIONS

GENERATOR = np.random.default_rng(0)
ROW_COUNT = 240
TRUE_CODES = np.arange(ROW_COUNT) % 3
IS_FLIPPED = np.arange(ROW_COUNT) % 20 == 0
CODES = (TRUE_CODES + IS_FLIPPED) % 3
NAMES = np.array(["ant", "bee", "cow"])
NUMBERS = 6 * np.eye(3)[TRUE_CODES] + GENERATOR.normal(size=(ROW_COUNT, 3))
WEIGHTS = GENERATOR.uniform(0.5, 2, ROW_COUNT)
# The class depends only on the category, and the name has characters that both libraries reject.
COLUMNS = {"team[0]": np.array(list("uvwxyz"))[np.arange(ROW_COUNT) % 6], "noise": WEIGHTS}
FRAMES = {
    "text": pd.DataFrame(COLUMNS),
    "category": pd.DataFrame(COLUMNS)
    .set_axis(["team", "noise"], axis=1)
    .astype({"team": "category"}),
    "polars": pl.DataFrame(COLUMNS).cast({"team[0]": pl.Categorical}),
    "arrow": pa.table(COLUMNS),
}
BOOSTERS = {
    "lightgbm": LGBMClassifier(
        n_estimators=8, learning_rate=0.5, min_child_samples=3, min_data_per_group=3, n_jobs=1
    ),
    "xgboost": XGBClassifier(n_estimators=8, max_depth=2, n_jobs=1),
}
FILTER = nc.ClassificationFilter(n_folds=3, random_state=0)
parametrize_boosters = pytest.mark.parametrize("booster", BOOSTERS.values(), ids=BOOSTERS)


class SpyClassifier(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.classes_, self.weights_ = np.unique(y), sample_weight
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])

    def predict_proba(self, X):
        assert self.weights_ is not None
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))


class UndeclaredTransformer(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None, sample_weight=None):
        return self

    def transform(self, X):
        return X


def compute_votes(X, y, learner, **options):
    options = {"n_partitions": 2, "n_folds": 2, "random_state": 0} | options
    return nc.kernels.vote_matrix(X, y, [learner], **options)


@parametrize_boosters
@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_booster_learner_takes_categories_and_text_labels(booster, frame, capfd):
    votes = compute_votes(frame, NAMES[CODES], booster, balance=False)
    assert (votes.all(axis=(1, 2)) == IS_FLIPPED).mean() > 0.97
    assert capfd.readouterr() == ("", "")


def test_xgboost_in_a_pipeline_takes_a_class_that_some_folds_lack():
    labels = np.r_[-5, 10 * CODES[1:]]
    learner = make_pipeline(StandardScaler(), BOOSTERS["xgboost"])
    votes = compute_votes(NUMBERS, labels, learner, balance=False)
    assert (votes.all(axis=(1, 2)) == IS_FLIPPED).mean() > 0.97


@parametrize_boosters
@pytest.mark.parametrize(("action", "frame"), list(zip(ACTIONS, FRAMES, strict=True)))
def test_cleaned_booster_predicts_the_true_labels(booster, action, frame):
    X, noise = FRAMES[frame], nc.LabelNoiseFilter(action, n_estimators=20, random_state=0)
    model = nc.CleanedClassifier(noise, booster).fit(X, NAMES[CODES])
    assert_array_equal(model.classes_, NAMES)
    assert_array_equal(model.predict(X), NAMES[TRUE_CODES])
    # These rows lack some categories, which must not change the codes of the others.
    assert_array_equal(model.predict_proba(X[4:6]), model.predict_proba(X)[4:6])
    assert model.feature_names_in_[1] == "noise"


def test_cleaned_booster_rejects_reordered_columns():
    model = nc.CleanedClassifier(FILTER, BOOSTERS["xgboost"]).fit(FRAMES["text"], CODES)
    with pytest.raises(ValueError, match="X has the columns"):
        model.predict(FRAMES["text"].iloc[:, ::-1])


WRAPPERS = {
    "pipeline": lambda spy: make_pipeline(StandardScaler(), spy),
    "nested": lambda spy: make_pipeline(UndeclaredTransformer(), make_pipeline(spy)),
    "search": lambda spy: GridSearchCV(make_pipeline(spy), {}, cv=2),
    "one_vs_rest": lambda spy: make_pipeline(StandardScaler(), OneVsRestClassifier(spy)),
}


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_weights_reach_a_nested_classifier(wrap, routing):
    """The spy's ``predict_proba`` fails without weights."""
    with config_context(enable_metadata_routing=routing):
        compute_votes(NUMBERS, CODES, wrap(SpyClassifier()), sample_weight=WEIGHTS, n_jobs=2)
        model = nc.CleanedClassifier(FILTER, wrap(SpyClassifier())).fit(NUMBERS, CODES, WEIGHTS)
        model.predict_proba(NUMBERS)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("action", ["weight", "soft"])
def test_pipeline_gets_the_weights_of_the_action(action, routing):
    noise = nc.LabelNoiseFilter(action, n_estimators=20, random_state=0)
    with config_context(enable_metadata_routing=routing):
        scaler = StandardScaler().set_fit_request(sample_weight=True) if routing else "passthrough"
        model = nc.CleanedClassifier(noise, make_pipeline(scaler, SpyClassifier()))
        model.fit(NUMBERS, CODES)
    X, _, expected = model.filter_.resample(NUMBERS, CODES)
    assert_array_equal(model.estimator_[-1].weights_, expected)
    if routing:
        assert model.estimator_[0].mean_ == pytest.approx(np.average(X, axis=0, weights=expected))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(StandardScaler(), KNeighborsClassifier()),
        make_pipeline(AdaBoostClassifier(n_estimators=10)),
        imblearn_pipeline.make_pipeline(RandomUnderSampler(), RidgeClassifier()),
        nc.CleanedClassifier(FILTER, KNeighborsClassifier()),
    ],
)
def test_learners_without_weights_or_routing_still_vote(learner, routing):
    with config_context(enable_metadata_routing=routing):
        votes = compute_votes(NUMBERS, CODES, learner, sample_weight=WEIGHTS)
    assert (votes.all(axis=(1, 2)) == IS_FLIPPED).mean() > 0.9


@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_one_vs_one_margins_give_the_same_votes(wrap):
    actual = compute_votes(NUMBERS, CODES, wrap(SVC(decision_function_shape="ovo")))
    assert_array_equal(actual, compute_votes(NUMBERS, CODES, SVC()))


def test_configuration_reaches_threads_and_dask_workers(dask_client):
    by_name = make_column_transformer(("passthrough", ["a", "b", "c"]))
    learner = make_pipeline(StandardScaler(), by_name, RidgeClassifier())
    frame = pd.DataFrame(NUMBERS, columns=list("abc"))
    with config_context(transform_output="pandas"):
        expected = compute_votes(frame, CODES, learner, n_jobs=1)
        assert_array_equal(compute_votes(frame, CODES, learner, n_jobs=2), expected)
        with nc.use_dask(dask_client):
            assert_array_equal(compute_votes(frame, CODES, learner), expected)


def test_weights_follow_the_rows_of_a_sampler():
    labels = np.minimum(CODES, 1)
    model = nc.CleanedClassifier(RandomUnderSampler(random_state=0), SpyClassifier())
    model.fit(WEIGHTS[:, None], labels, WEIGHTS)
    expected, _ = RandomUnderSampler(random_state=0).fit_resample(WEIGHTS[:, None], labels)
    assert_array_equal(model.estimator_.weights_, expected[:, 0])
    with pytest.raises(ValueError, match="SMOTE has no sample_indices_"):
        nc.CleanedClassifier(SMOTE(), SpyClassifier()).fit(NUMBERS, labels, WEIGHTS)


def test_fit_parameters_reach_the_filter():
    noise, groups = nc.LabelNoiseFilter(n_estimators=20, random_state=0), np.arange(ROW_COUNT) // 4
    model = nc.CleanedClassifier(noise, RidgeClassifier())
    for parameters in (
        {"groups": groups, "verified_labels": {0: 0}},
        {"probabilities": 0.7 * np.eye(3)[TRUE_CODES] + 0.1},
    ):
        actual = model.fit(NUMBERS, CODES, **parameters).filter_.noise_scores_
        assert_array_equal(actual, noise.fit(NUMBERS, CODES, **parameters).noise_scores_)
    with pytest.raises(ValueError, match=r"ClassificationFilter.*'unknown'"):
        nc.CleanedClassifier(FILTER, RidgeClassifier()).fit(NUMBERS, CODES, unknown=1)


def test_a_column_of_verified_labels_is_split_with_the_rows():
    model = nc.CleanedClassifier(nc.LabelNoiseFilter(n_estimators=20), RidgeClassifier())
    parameters = {"verified_labels": np.where(IS_FLIPPED, TRUE_CODES, np.nan)}
    result = cross_validate(
        model, NUMBERS, CODES, cv=KFold(2), params=parameters, return_estimator=True
    )
    assert_array_equal(result["estimator"][0].filter_.corrected_mask_, IS_FLIPPED[120:])


@pytest.mark.parametrize("action", ["weight", "soft"])
def test_weighting_in_imbalanced_learns_pipeline_needs_a_cleaned_classifier(action):
    noise = nc.LabelNoiseFilter(action, n_estimators=20)
    with pytest.raises(ValueError, match="CleanedClassifier"):
        imblearn_pipeline.make_pipeline(noise, SpyClassifier()).fit(NUMBERS, CODES)
    pipeline = imblearn_pipeline.make_pipeline(nc.CleanedClassifier(noise, SpyClassifier()))
    assert pipeline.fit(NUMBERS, CODES)[0].estimator_.weights_.any()


def test_routed_weights_in_imbalanced_learns_pipeline_need_a_cleaned_classifier():
    class RoutedFilter(nc.ClassificationFilter):
        """Defined after imbalanced-learn's import, which adds ``set_fit_resample_request``."""

    with config_context(enable_metadata_routing=True):
        sampler = RoutedFilter().set_fit_request(sample_weight=True)
        sampler.set_fit_resample_request(sample_weight=True)
        pipeline = imblearn_pipeline.make_pipeline(
            sampler, RidgeClassifier().set_fit_request(sample_weight=True)
        )
        with pytest.raises(ValueError, match="CleanedClassifier"):
            pipeline.fit(NUMBERS, CODES, sample_weight=WEIGHTS)


def test_xgboost_scores_the_subsets_of_a_selector_on_any_labels():
    selector = nc.HybridRankSelector(
        estimator=BOOSTERS["xgboost"], cv=2, subset_sizes=[1, 3], random_state=0
    )
    assert selector.fit(NUMBERS, TRUE_CODES + 1).get_support().all()

import os
import signal
import time

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import noisecore as nc
from noisecore.distributed.runner import DaskRunner, make_task
from noisecore.distributed.sampling import (
    TrainingSample,
    compute_class_quota,
    hash_rows,
    merge_samples,
    reweight_sample,
)
from noisecore.kernels.training import TrainingSet
from noisecore.parallel import raise_if_cancelled
from noisecore.table import encode_labels, encode_table
from tests.distributed.frames import make_dask_frame, make_frame

FRAME, FLIPPED = make_frame()
TABLE = make_dask_frame(FRAME, 500, 500, 1100)
LABELS = FRAME["bug"].to_numpy()


def make_filter(**options):
    defaults = {"learners": ["c45", "one_r"], "n_folds": 3, "random_state": 0}
    return nc.MultiplePartitioningFilter(**defaults | options)


def compute_f1(mask):
    return 2 * (mask & FLIPPED).sum() / (mask.sum() + FLIPPED.sum())


@pytest.fixture(scope="module")
def fitted():
    return make_filter().fit(TABLE, "bug")


@pytest.mark.parametrize("partition_size", [None, 120], ids=["all rows", "subsampled partitions"])
@pytest.mark.parametrize(
    "row_filter",
    [
        nc.MultiplePartitioningFilter(n_folds=3, random_state=0),
        nc.IterativePartitioningFilter(n_folds=3, n_iter_no_change=1, random_state=0),
        nc.EnsembleFilter(["c45", GaussianNB()], n_folds=3, random_state=0),
    ],
    ids=lambda row_filter: type(row_filter).__name__,
)
def test_f1_on_label_sorted_chunks_matches_in_memory_fit(row_filter, partition_size):
    with dask.config.set({"noisecore.partition-rows": partition_size} if partition_size else {}):
        distributed_mask = row_filter.fit(TABLE.drop(columns="team"), "bug").noise_mask_.compute()
    in_memory_mask = row_filter.fit(FRAME.drop(columns=["team", "bug"]), LABELS).noise_mask_
    assert isinstance(in_memory_mask, np.ndarray)
    # Subsampled partitions contain less than half of the rows client_pid.
    assert compute_f1(distributed_mask) > (
        0.8 if partition_size else compute_f1(in_memory_mask) - 0.05
    )


def test_kept_rows_are_lazy_and_unchanged(fitted):
    mask = fitted.noise_mask_.compute()
    X, y = make_filter().fit_resample(TABLE.drop(columns="bug"), TABLE["bug"])
    assert isinstance(X, dd.DataFrame)
    assert_frame_equal(X.compute(), FRAME.drop(columns="bug")[~mask])
    assert_series_equal(y.compute(), FRAME["bug"][~mask])
    wider, _ = fitted.resample(TABLE.assign(note=1), "bug")
    assert_frame_equal(wider.compute(), FRAME.assign(note=1)[~mask])
    assert fitted.sample_indices_.compute().tolist() == np.flatnonzero(~mask).tolist()
    assert fitted.feature_names_in_.tolist() == ["size", "calls", "noise", "team"]


def test_votes_scores_and_reasons_agree(fitted):
    votes, scores, mask = dask.compute(fitted.votes_, fitted.noise_scores_, fitted.noise_mask_)
    assert votes.shape == (1500, 5, 2)
    assert np.array_equal(scores, votes.mean(axis=(1, 2)))
    assert np.array_equal(mask, votes.sum(axis=(1, 2)) >= fitted.level_)
    explanation = fitted.explain().compute().sort_values("row")
    assert explanation["index"].tolist() == FRAME.index[mask].tolist()
    assert explanation["label"].tolist() == LABELS[mask].tolist()
    assert (explanation["label"] != explanation["suggested_label"]).all()
    assert explanation["votes_one_r"].tolist() == votes[mask, :, 1].sum(axis=1).tolist()


def test_votes_depend_on_seed_but_not_on_chunking_or_row_order():
    order = np.random.default_rng(0).permutation(len(FRAME))
    with dask.config.set({"noisecore.partition-rows": 100}):
        votes = make_filter().fit(TABLE, "bug").votes_.compute()
        shuffled = make_filter(n_jobs=1).fit(
            make_dask_frame(FRAME.iloc[order], *range(200, 1500, 200)), "bug"
        )
        assert np.array_equal(shuffled.votes_.compute(), votes[order])
        assert not np.array_equal(
            make_filter(random_state=1).fit(TABLE, "bug").votes_.compute(), votes
        )


def test_training_rows_and_their_duplicates_get_cross_validated_votes():
    rng = np.random.default_rng(0)
    distinct_rows = pd.DataFrame(
        {"a": rng.random(400), "b": rng.random(400), "y": rng.integers(2, size=400)}
    )
    table = make_dask_frame(pd.concat([distinct_rows, distinct_rows]), 400)

    def compute_partition_error_rate(n_folds):
        row_filter = make_filter(
            learners=[nc.NeighborsClassifier(1)], n_folds=n_folds, balance=False
        )
        votes, partitions = dask.compute(row_filter.fit(table, "y").votes_, row_filter.partitions_)
        assert np.array_equal(partitions[:400], partitions[400:])
        return votes[np.arange(800), partitions].mean()

    assert compute_partition_error_rate(None) == 0
    assert compute_partition_error_rate(3) > 0.4


def test_class_limit_is_global_and_removes_highest_scores():
    row_filter = make_filter(level=1, max_class_fraction=1.0).fit(TABLE, "bug")
    candidate_mask, scores = dask.compute(row_filter.noise_mask_, row_filter.noise_scores_)
    for fraction in (0.0, 0.013, 0.05):
        row_filter.set_params(max_class_fraction=fraction)
        mask, protected_mask = dask.compute(row_filter.noise_mask_, row_filter.spared_mask_)
        assert np.array_equal(mask | protected_mask, candidate_mask)
        for label in ("no", "yes"):
            in_class = label == LABELS
            assert mask[in_class].sum() == int(fraction * in_class.sum())
            assert scores[in_class & mask].min(initial=1) >= scores[in_class & protected_mask].max()


def test_the_level_and_the_constraint_change_without_a_refit():
    row_filter = make_filter().fit(TABLE, "bug").set_params(level=3, max_class_fraction=1.0)
    votes, partitions = dask.compute(row_filter.votes_, row_filter.partitions_)
    reaches_level = votes.sum(axis=(1, 2)) >= 3
    assert np.array_equal(row_filter.noise_mask_.compute(), reaches_level)
    constrained = row_filter.set_params(cv_constraint=True).noise_mask_.compute()
    assert np.array_equal(
        constrained, reaches_level & votes[np.arange(1500), partitions].all(axis=1)
    )
    assert constrained.sum() < reaches_level.sum()


def test_class_below_min_class_size_is_protected():
    small_class = pd.concat([FRAME.iloc[:4].assign(bug="small_class")] * 10)
    row_filter = make_filter(level=1).fit(
        make_dask_frame(pd.concat([FRAME, small_class]), 1510), "bug"
    )
    assert row_filter.unjudged_classes_.tolist() == ["small_class"]
    assert not row_filter.noise_mask_[1500:].any().compute()


def test_constant_model_abstains():
    balanced = make_filter(learners=[DummyClassifier()], n_folds=None).fit(TABLE, "bug")
    assert not balanced.votes_.any()
    unbalanced = make_filter(learners=[DummyClassifier()], balance=False).fit(TABLE, "bug")
    assert ((LABELS == "yes") == unbalanced.votes_.compute()[:, :, 0].T).all()


def test_class_limit_and_history_span_all_iterations():
    row_filter = nc.IterativePartitioningFilter(
        "one_r", 3, "majority", 3, tol=0, n_folds=2, max_class_fraction=0.2, random_state=0
    ).fit(TABLE, "bug")
    rounds, scores = dask.compute(row_filter.removed_in_, row_filter.noise_scores_)
    assert [step["removed"] for step in row_filter.history_] == np.bincount(rounds)[1:].tolist()
    assert rounds[LABELS == "yes"].astype(bool).sum() == int(0.2 * (LABELS == "yes").sum())
    assert scores[rounds == 1].min() > scores[rounds == 2].max() > 1
    assert row_filter.explain()["iteration"].compute().max() == row_filter.n_iter_ == 3


def test_sample_is_bounded_keeps_minority_class_and_restores_proportions():
    values = np.append(np.arange(5000.0), np.zeros(5000))[:, None]
    labels = encode_labels(np.arange(10_000) // 30 == 1, 10_000)
    data = TrainingSet(encode_table(values), labels, np.ones(10_000))
    with dask.config.set({"noisecore.partition-rows": 110}):
        quota = compute_class_quota(labels.counts, 1, 3)
    full_sample = TrainingSample(data, hash_rows(data.table, 7))
    halves = [
        full_sample.take_rows(rows).subsample_rows(3, quota)
        for rows in np.split(np.arange(10_000), 2)
    ]
    sample = reweight_sample(labels.counts, merge_samples(3, quota, *halves))
    assert sample.data.labels.counts.tolist() == [300, 30]
    fractions = np.bincount(sample.data.labels.codes, sample.data.weights) / 330
    assert fractions == pytest.approx(labels.counts / 10_000)


def test_progress_is_shown_on_request(capsys):
    make_filter(verbose=True).fit(TABLE, "bug")
    assert "Voting" in capsys.readouterr().err


def test_sampling_fills_partitions_despite_duplicates():
    table = make_dask_frame(pd.concat([FRAME.iloc[::15]] * 400), 20_000)
    with dask.config.set({"noisecore.partition-rows": 100}):
        row_filter = make_filter(n_partitions=1, min_class_size=25).fit(table, "bug")
    assert not len(row_filter.unjudged_classes_)


def test_ctrl_c_cancels_a_running_task():
    def run_until_cancelled():
        time.sleep(0.1)
        os.kill(os.getpid(), signal.SIGINT)
        for _ in range(1000):
            time.sleep(0.01)
            raise_if_cancelled()
        finished.append(True)

    finished = []
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, False)  # as polars does
    try:
        with pytest.raises(KeyboardInterrupt):
            DaskRunner().persist([make_task(run_until_cancelled)])
    finally:
        signal.signal(signal.SIGINT, previous)
    assert not finished


def test_signed_zeros_and_nans_have_equal_hashes():
    assert len(set(hash_rows(encode_table([[0.0, np.nan], [-0.0, -np.nan]]), 0))) == 1


def test_resample_rejects_rows_that_differ_from_fit(fitted):
    X, _ = fitted.resample(TABLE.map_partitions(lambda chunk: chunk.iloc[::-1]), "bug")
    with pytest.raises(ValueError, match="differs from fit time"):
        X.compute()
    with pytest.raises(ValueError, match="X has 2 partitions, but had 4 at fit time"):
        fitted.resample(make_dask_frame(FRAME, 700), "bug")
    with pytest.raises(ValueError, match="X must be one too"):
        fitted.resample(FRAME, LABELS)


IS_LAST_ROW = np.arange(1500) == 1499
MIXED = FRAME.assign(team=np.where(np.arange(1500) < 700, FRAME["team"].astype(object), 1))


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (TABLE, "bugs", "'bugs', which is not a column"),
        (TABLE, LABELS, "y must be a Dask Series"),
        (TABLE, make_dask_frame(FRAME, 9)["bug"], "y has 2 partitions"),
        (TABLE, make_dask_frame(FRAME, 500, 500, 1101)["bug"], r"partition \d: y has \d+ rows"),
        (make_dask_frame(FRAME.assign(bug="no"), 700), "bug", "only one class"),
        (make_dask_frame(FRAME.iloc[:0], 0), "bug", "no rows"),
        (
            make_dask_frame(FRAME.assign(bug=FRAME["bug"].mask(IS_LAST_ROW)), 700),
            "bug",
            "partition 1: y has a miss",
        ),
        (
            make_dask_frame(FRAME.assign(size=np.where(IS_LAST_ROW, np.inf, 0)), 700),
            "bug",
            "'size'.*infinity",
        ),
        (make_dask_frame(MIXED, 700), "bug", "'team' of X holds text in some Dask partitions"),
    ],
)
def test_invalid_input_raises(X, y, message):
    with pytest.raises(ValueError, match=message):
        make_filter().fit(X, y)


@pytest.mark.parametrize("name", ["GoodRulesFilter", "NeighborFilter", "SURF", "C45Classifier"])
def test_in_memory_estimators_reject_dask_input(name):
    with pytest.raises(ValueError, match="requires the table in memory"):
        getattr(nc, name)().fit(TABLE.drop(columns="bug"), TABLE["bug"])


def test_weights_and_identifier_columns_are_rejected(monkeypatch):
    with pytest.raises(ValueError, match="sample_weight is not supported"):
        make_filter().fit(TABLE, "bug", sample_weight=TABLE["noise"])
    monkeypatch.setattr("noisecore.distributed.table.MAX_CATEGORIES", 1000)
    with pytest.raises(ValueError, match="'id' of X has more than 1,000 categories"):
        make_filter().fit(make_dask_frame(FRAME.assign(id=FRAME.index.astype(str)), 700), "bug")


def test_cluster_result_is_identical_and_recovers_from_worker_loss(fitted, dask_client):
    def assert_on_worker(chunk):
        assert os.getpid() != client_pid
        return chunk

    client_pid = os.getpid()
    table = TABLE.map_partitions(assert_on_worker, meta=FRAME.iloc[:0])
    selector = nc.ReliefF(n_samples=50, random_state=0)
    with nc.use_dask(dask_client):
        row_filter = make_filter().fit(table, "bug")
        scores = selector.fit(table, "bug").feature_importances_
        with pytest.raises(ValueError, match="partition 1: y has a missing label"):
            make_filter().fit(
                make_dask_frame(FRAME.assign(bug=FRAME["bug"].mask(IS_LAST_ROW)), 700), "bug"
            )
    assert scores.tobytes() == selector.fit(TABLE, "bug").feature_importances_.tobytes()

    keys_by_worker = dask_client.has_what()
    os.kill(
        dask_client.run(os.getpid)[
            max(keys_by_worker, key=lambda address: len(keys_by_worker[address]))
        ],
        signal.SIGKILL,
    )
    kept = row_filter.resample(table, "bug")[0].compute(scheduler=dask_client)
    assert np.array_equal(row_filter.votes_.compute(scheduler=dask_client), fitted.votes_.compute())
    assert_frame_equal(kept, FRAME[~fitted.noise_mask_.compute()])


def test_max_class_fraction_by_label(fitted):
    mask = make_filter(max_class_fraction={"yes": 0.01}).fit(TABLE, "bug").noise_mask_.compute()
    assert mask[LABELS == "yes"].sum() == (LABELS == "yes").sum() // 100
    assert np.array_equal(mask[LABELS == "no"], fitted.noise_mask_.compute()[LABELS == "no"])
    with pytest.raises(ValueError, match="max_class_fraction names 'maybe'"):
        make_filter(max_class_fraction={"maybe": 0}).fit(TABLE, "bug")


def test_column_order_and_label_names_change_no_flag():
    frame = pd.concat([FRAME[label == LABELS][:400] for label in ("no", "yes")])
    renamed = frame.iloc[:, ::-1].assign(bug=frame["bug"].map({"no": "b", "yes": "a"}))
    expected, actual = (
        make_filter(max_class_fraction=0.02).fit(make_dask_frame(table, start), "bug")
        for table, start in [(frame, 300), (renamed, 500)]
    )
    assert np.array_equal(*dask.compute(actual.votes_, expected.votes_))
    assert np.array_equal(*dask.compute(actual.noise_mask_, expected.noise_mask_))
    explanation = actual.explain().compute()
    assert len(explanation) and (explanation["label"] != explanation["suggested_label"]).all()


def test_third_party_learner_gets_columns_in_input_order():
    learner = make_pipeline(make_column_transformer(("passthrough", [0])), GaussianNB())
    # Only "size" predicts the label, and only one of these orders can be the canonical one.
    informative, uninformative = (
        compute_f1(make_filter(learners=[learner]).fit(TABLE[columns], "bug").noise_mask_.compute())
        for columns in (["size", "noise", "bug"], ["noise", "size", "bug"])
    )
    assert informative > 0.5 > uninformative


def test_split_duplicates_and_mistyped_labels_change_few_flags(fitted):
    duplicates = FRAME.iloc[[0] * 9000].assign(size=2.0, bug=["no", "yes"] * 4500)
    mistyped = FRAME[:5].assign(noise=0.5, bug=list("abcde"))
    frame = pd.concat([FRAME, duplicates, mistyped], ignore_index=True)
    mask = make_filter().fit(make_dask_frame(frame, 1000, 6000), "bug").noise_mask_.compute()
    assert not mask[1500:].any()
    assert compute_f1(mask[:1500]) > compute_f1(fitted.noise_mask_.compute()) - 0.05

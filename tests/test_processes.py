"""Fitted estimators in other threads and processes."""

import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import noisecore as nc
from tests.estimators import ESTIMATORS, clone_with_parameters, get_class_name, get_output

X, y = nc.datasets.make_defects(300, 5, random_state=0)
parametrize_estimators = pytest.mark.parametrize("estimator", ESTIMATORS, ids=get_class_name)


@parametrize_estimators
def test_pickled_and_shared_among_threads(estimator):
    fitted = clone(estimator).fit(X, y)
    expected = get_output(fitted, X)
    unpickled = [pickle.loads(pickle.dumps(fitted))] * 3
    with ThreadPoolExecutor(6) as pool:
        refits = [pool.submit(lambda: get_output(clone(estimator).fit(X, y), X)) for _ in range(2)]
        for actual in [
            *pool.map(get_output, unpickled, [X] * 3),
            *(refit.result() for refit in refits),
        ]:
            assert_array_equal(actual, expected)


@parametrize_estimators
@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_after_a_fork(estimator):
    fitted = clone_with_parameters(estimator, n_jobs=2).fit(X, y)
    expected = get_output(fitted, X)

    def check_outputs():
        assert_array_equal(get_output(fitted, X), expected)
        assert_array_equal(get_output(clone(fitted).fit(X, y), X), expected)

    child = multiprocessing.get_context("fork").Process(target=check_outputs)
    child.start()
    child.join(120)
    child.kill()
    assert child.exitcode == 0

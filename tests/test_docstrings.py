"""Every public name documents its parameters, and has an example that runs."""

import doctest
import inspect
import pickle
from annotationlib import Format

import matplotlib.pyplot as plt
import pytest
from sklearn.base import BaseEstimator

import noisecore as nc
from noisecore.docstrings import fill_docstring, parse_section
from noisecore.estimator import Estimator

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (nc, nc.kernels, nc.datasets, nc.plot)
    for name in module.__all__
    if callable(getattr(module, name))
}
# Functions return these; their fields are documented as attributes.
RESULT_CLASSES = (nc.Consensus,)


@pytest.mark.parametrize("name", PUBLIC)
def test_every_parameter_is_documented_with_its_default(name):
    target = PUBLIC[name]
    if target in RESULT_CLASSES or (isinstance(target, type) and issubclass(target, BaseEstimator)):
        assert "Attributes\n----------" in target.__doc__
    if target in RESULT_CLASSES:
        return
    parameters = inspect.signature(target, annotation_format=Format.STRING).parameters
    entries = parse_section(target.__doc__, "Parameters")
    assert list(entries) == list(parameters)
    for parameter, entry in zip(parameters.values(), entries.values(), strict=True):
        kind, _, description = entry.partition("\n")
        assert description.strip(), f"{parameter.name} has no description"
        assert ("default=" in kind) == (parameter.default is not parameter.empty), parameter.name


@pytest.mark.parametrize("name", PUBLIC)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {}, name, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    result = runner.run(example)
    plt.close("all")
    assert result.attempted and not result.failed


def test_shared_parameters_and_defaults_are_filled_in():
    @fill_docstring
    def count_rows(limit=3, n_jobs=None):
        """Count.

        Parameters
        ----------
        limit : int
            First paragraph.

            Second paragraph.

        Returns
        -------
        int
        """

    entries = parse_section(count_rows.__doc__, "Parameters")
    assert entries["limit"] == "int, default=3\n    First paragraph.\n\n    Second paragraph."
    assert entries["n_jobs"].startswith("int or None, default=None\n    The number of threads")
    assert count_rows.__doc__.endswith("\n\nReturns\n-------\nint")


def test_a_pickle_of_another_version_warns(monkeypatch):
    classes = [cls for cls in PUBLIC.values() if isinstance(cls, type)]
    assert all(issubclass(cls, Estimator) for cls in classes if issubclass(cls, BaseEstimator))
    with monkeypatch.context() as patch:
        patch.setattr("noisecore.estimator.__version__", "0.0.1")
        stored = pickle.dumps(nc.ReliefF(3))
    with pytest.warns(UserWarning, match="pickled with noisecore version 0.0.1"):
        assert pickle.loads(stored).n_features_to_select == 3

"""The base of every estimator."""

import warnings
from typing import Any

from sklearn.base import BaseEstimator

from noisecore.docstrings import fill_docstring
from noisecore.version import __version__


class Estimator(BaseEstimator):
    """Completes a subclass's docstring, and stamps its pickles with noisecore's version."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # A base without a constructor keeps its Parameters section, for its subclasses to inherit.
        if cls.__module__.startswith("noisecore.") and cls.__init__ is not object.__init__:
            fill_docstring(cls)

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_noisecore_version": __version__}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if (version := state.pop("_noisecore_version", "unknown")) != __version__:
            warnings.warn(
                f"this {type(self).__name__} was pickled with noisecore version {version}, and "
                f"this is {__version__}; it may fail or give wrong results, so fit it again",
                stacklevel=2,
            )
        super().__setstate__(state)

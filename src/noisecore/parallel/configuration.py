"""Carry scikit-learn's configuration, which is thread-local, to worker threads and processes."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

lazy from sklearn import config_context


def bind_configuration[Result](function: Callable[..., Result]) -> Callable[..., Result]:
    """Return a picklable ``function`` that runs with this thread's ``sklearn.get_config()``."""
    # Nothing is configured until scikit-learn is imported, and importing it takes a second.
    get_config = getattr(sys.modules.get("sklearn"), "get_config", None)
    return partial(_call_with_configuration, get_config(), function) if get_config else function


def _call_with_configuration[Result](
    configuration: dict[str, Any], function: Callable[..., Result], *arguments: Any
) -> Result:
    with config_context(**configuration):
        return function(*arguments)

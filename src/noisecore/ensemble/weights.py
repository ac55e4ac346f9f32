"""Pass sample weights to third-party estimators, with metadata routing enabled or disabled."""

import inspect
from typing import Any

lazy from sklearn import config_context, get_config
lazy from sklearn.base import clone, is_classifier
lazy from sklearn.exceptions import UnsetMetadataPassedError
lazy from sklearn.utils.metadata_routing import get_routing_for_object
lazy from sklearn.utils.validation import has_fit_parameter

_WEIGHT = "sample_weight"


def list_estimators(estimator: Any) -> list[Any]:
    """Return ``estimator`` and the estimators nested in its parameters."""
    values = estimator.get_params().values() if hasattr(estimator, "get_params") else ()
    return [estimator, *(v for v in values if hasattr(v, "fit") and not isinstance(v, type))]


def accepts_weights(estimator: Any) -> bool:
    """Return whether ``fit_weighted`` can pass weights to the model that makes the predictions."""
    _, final = _find_final_estimator(estimator)
    if final is None:
        return False
    if hasattr(final, "filter") and hasattr(final, "estimator"):
        return accepts_weights(final.estimator)
    return has_fit_parameter(final, _WEIGHT) or _request_weights(clone(final))


def fit_weighted(estimator: Any, X: Any, y: Any, weights: Any, **fit_params: Any) -> Any:
    """Fit ``estimator``, a clone that ``accepts_weights`` unless ``weights`` is None.

    The last step of a pipeline always gets the weights. With metadata routing enabled, so does
    each earlier step that requests them.
    """
    if weights is None:
        return estimator.fit(X, y, **fit_params)
    prefix, final = _find_final_estimator(estimator)
    has_parameter = has_fit_parameter(final, _WEIGHT)
    is_routed = get_config()["enable_metadata_routing"] or not has_parameter
    if is_routed and _request_weights(estimator):
        try:
            with config_context(enable_metadata_routing=True):
                return estimator.fit(X, y, sample_weight=weights, **fit_params)
        except UnsetMetadataPassedError:
            # Raised before any step is fitted, for a transformer that declares no request.
            if not has_parameter:
                raise
    with config_context(enable_metadata_routing=False):
        return estimator.fit(X, y, **{prefix + _WEIGHT: weights}, **fit_params)


def check_caller_accepts_weights(returns_weights: bool) -> None:
    """Raise if ``fit_resample`` would return weights to a step of imbalanced-learn's pipeline.

    That pipeline unpacks two values, and has no tag or argument by which a sampler could detect it.
    """
    frame = inspect.currentframe() if returns_weights else None
    while frame and frame.f_globals.get("__name__", "").startswith("noisecore."):
        frame = frame.f_back
    if frame and frame.f_code.co_name == "_fit_resample_one":
        raise ValueError(
            "imbalanced-learn's pipeline cannot pass on the weights that this filter returns; "
            "replace the filter and the classifier by the step CleanedClassifier(filter, estimator)"
        )


def _find_final_estimator(estimator: Any) -> tuple[str, Any]:
    """Return the fit parameter prefix and the model inside pipelines and searches, or None."""
    if hasattr(estimator, "steps"):
        # Weights do not follow the rows through a sampler.
        if any(hasattr(step, "fit_resample") for _, step in estimator.steps):
            return "", None
        name, step = estimator.steps[-1]
        prefix, final = _find_final_estimator(step)
        return f"{name}__{prefix}", final
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        return _find_final_estimator(estimator.estimator)
    return "", estimator


def _request_weights(estimator: Any) -> bool:
    """Make each nested classifier request weights, and return whether any would be routed."""
    with config_context(enable_metadata_routing=True):
        try:
            for nested in list_estimators(estimator):
                if not (hasattr(nested, "set_fit_request") and has_fit_parameter(nested, _WEIGHT)):
                    continue
                if is_classifier(nested):
                    nested.set_fit_request(sample_weight=True)
                    # A search routes the same weights to ``score``.
                    if hasattr(nested, "set_score_request"):
                        nested.set_score_request(sample_weight=True)
                elif not get_routing_for_object(nested).consumes("fit", [_WEIGHT]):
                    # Routing raises for a step that neither requests nor declines the weights.
                    nested.set_fit_request(sample_weight=False)
            return bool(get_routing_for_object(estimator).consumes("fit", [_WEIGHT]))
        except NotImplementedError:
            return False

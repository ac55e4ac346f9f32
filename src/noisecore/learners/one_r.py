"""The one-column rule."""

from sklearn.utils import Tags

from noisecore.kernels.one_r import OneR, OneRule
from noisecore.learners.interpretable import InterpretableClassifier
from noisecore.parameters import check_number
from noisecore.typing import CategoricalFeatures


class OneRClassifier(InterpretableClassifier):
    """Classify by the single column that predicts the most training rows correctly, as Weka's OneR.

    Unlike Weka's, it accepts weights and returns probabilities. For a category or missing value
    that did not occur in training, it predicts the majority class, where Weka predicts the first.
    ``print(model)`` shows the rule.

    Parameters
    ----------
    min_bucket : float
        An interval of a numeric column is widened until its majority class has this weight.

    Attributes
    ----------
    model_ : OneRule
        The selected ``column``, its ``breaks``, and the class ``counts`` of each bucket.

    References
    ----------
    R. C. Holte (1993). Very simple classification rules perform well on most commonly used
    datasets. Machine Learning 11, 63-91.

    Examples
    --------
    >>> import noisecore as nc
    >>> X, y = [[value] for value in range(30)], ["clean"] * 20 + ["faulty"] * 10
    >>> model = nc.OneRClassifier().fit(X, y)
    >>> model.explain([[28]])
    ['if x0 >= 19.5 then faulty (10)']
    """

    model_: OneRule

    def __init__(
        self,
        *,
        min_bucket: float = 6,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = None,
    ) -> None:
        self.min_bucket = min_bucket
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def as_kernel(self) -> OneR:
        return OneR(check_number("min_bucket", self.min_bucket, brackets="(]"))

    def _describe_rule(self, rule_index: int) -> str:
        column, breaks, counts = self.model_.column, self.model_.breaks, self.model_.counts
        name, conditions = self.schema_.names[column], []
        if rule_index == len(counts) - 1:
            conditions.append(f"{name} is missing")
        elif not self.schema_.is_categorical[column]:
            conditions += [
                self._format_condition(column, ">=", low) for low in breaks[:rule_index][-1:]
            ]
            conditions += [
                self._format_condition(column, "<", high) for high in breaks[rule_index:][:1]
            ]
        elif len(self.schema_.get_categories(column)):
            conditions.append(self._format_condition(column, "=", rule_index))
        outcome = self._format_outcome(counts[rule_index], counts.sum(axis=0))
        return self._format_rule(conditions or [f"{name} is known"], outcome)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags

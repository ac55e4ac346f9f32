"""The base class of the classifiers whose model can be exported as text."""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from noisecore.learners.kernel_classifier import KernelClassifier
from noisecore.typing import TableLike


class InterpretableClassifier(KernelClassifier):
    """A model of indexed rules (tree leaves, list entries or buckets); one rule decides a row."""

    def apply(self, X: TableLike) -> NDArray[np.integer]:
        """Return the index of the leaf, rule or bucket that each row is assigned to."""
        table = self._encode_for_predict(X)
        return self.model_.apply(table)

    def explain(self, X: TableLike) -> list[str]:
        """Return, for each row, the path or rule that decides it."""
        rule_indices = self.apply(X).tolist()
        texts = {rule_index: self._describe_rule(rule_index) for rule_index in set(rule_indices)}
        return [texts[rule_index] for rule_index in rule_indices]

    def export_text(self) -> str:
        """Return the model as text. ``(20/3)`` is a training weight of 20, with 3 errors."""
        check_is_fitted(self)
        return "\n".join(self._format_lines())

    def __str__(self) -> str:
        return self.export_text() if self.__sklearn_is_fitted__() else repr(self)

    def _describe_rule(self, rule_index: int) -> str:
        raise NotImplementedError

    def _format_lines(self) -> list[str]:
        return [self._describe_rule(rule_index) for rule_index in range(len(self.model_.counts))]

    def _format_condition(self, column: int, relation: str, value: float) -> str:
        schema = self.schema_
        if not schema.is_categorical[column]:
            return f"{schema.names[column]} {relation} {value:.15g}"
        return f"{schema.names[column]} = {schema.get_categories(column)[int(value)]}"

    def _format_outcome(
        self, counts: NDArray[np.float64], fallback_counts: NDArray[np.float64]
    ) -> str:
        label = self.classes_[(counts if counts.any() else fallback_counts).argmax()]
        total, errors = round(counts.sum(), 2), round(counts.sum() - counts.max(), 2)
        return f"{label} ({total:.15g}/{errors:.15g})" if errors else f"{label} ({total:.15g})"

    def _format_rule(self, conditions: list[str], outcome: str) -> str:
        return f"if {' and '.join(conditions)} then {outcome}" if conditions else f"else {outcome}"

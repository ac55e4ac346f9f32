"""Apply ``LabelNoiseFilter``'s action to Dask collections, lazily."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from noisecore.distributed.frames import get_target, reject_arguments
from noisecore.distributed.results import DistributedResult, map_chunks
from noisecore.filters.label_noise.chunk_decisions import ChunkDecisions, DecisionRule


@dataclass(frozen=True, eq=False)
class ChunkedResult(DistributedResult):
    decoder: DecisionRule

    def resample(self, X: Any, y: Any, sample_weight: object) -> tuple[Any, ...]:
        """A column of ``X`` that ``y`` names gets the new labels too."""
        reject_arguments(sample_weight=sample_weight)
        decisions, rule, target = self.check_chunks(X, y), self.decoder, get_target(X, y)
        label_column = y if isinstance(y, str) else None
        outputs = (
            map_chunks(partial(_resample_features, rule, label_column), X, decisions),
            map_chunks(partial(_resample_labels, rule), target, decisions),
        )
        if rule.action not in ("weight", "soft"):
            return outputs
        meta = pd.Series(index=target._meta.index, dtype=float)
        return *outputs, map_chunks(partial(_make_weights, rule), target, decisions, meta)


def _resample_features(
    rule: DecisionRule, label_column: str | None, X: pd.DataFrame, decisions: ChunkDecisions
) -> pd.DataFrame:
    output = X.iloc[rule.make_resampling(decisions).indices]
    if label_column is not None:
        output[label_column] = _resample_labels(rule, X[label_column], decisions).array
    return output


def _resample_labels(rule: DecisionRule, y: pd.Series, decisions: ChunkDecisions) -> pd.Series:
    indices, codes, _ = rule.make_resampling(decisions)
    output = y.iloc[indices]
    if len(changed := np.flatnonzero(codes != decisions.codes[indices])):
        labels = rule.model.labels.classes[codes[changed]].tolist()
        if isinstance(y.dtype, pd.CategoricalDtype):
            # A chunk may know only the categories that it contains.
            missing = pd.Index(labels).difference(y.cat.categories)
            output = output.cat.add_categories(missing) if len(missing) else output
        output.iloc[changed] = pd.array(labels, dtype=output.dtype)
    return output


def _make_weights(rule: DecisionRule, y: pd.Series, decisions: ChunkDecisions) -> pd.Series:
    indices, _, weights = rule.make_resampling(decisions)
    return pd.Series(weights, y.index[indices], dtype=float)

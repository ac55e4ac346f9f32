"""The recommended filter: out-of-sample probabilities, and a model of the label noise."""

from noisecore.filters.label_noise.actions import ACTIONS, Resampling
from noisecore.filters.label_noise.filter import LabelNoiseFilter

__all__ = ["ACTIONS", "LabelNoiseFilter", "Resampling"]

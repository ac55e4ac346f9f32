"""Example software defect data sets, and label noise injection."""

from noisecore.datasets.nasa import fetch_nasa
from noisecore.datasets.noise import inject_noise
from noisecore.datasets.synthetic import make_defects

__all__ = ["fetch_nasa", "inject_noise", "make_defects"]

"""Twelve outlier scores, relative to the full table or to the row's class."""

from noisecore.outliers.scores import METHODS, outlier_scores, rf_oex_factors

__all__ = ["METHODS", "outlier_scores", "rf_oex_factors"]

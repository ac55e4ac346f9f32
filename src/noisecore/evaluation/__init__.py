"""Misclassification costs, and the statistical comparison of row filters."""

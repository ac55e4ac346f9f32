"""Partitions, voting, and the adapter for third-party estimators."""

"""Checks of a table before any model is fitted: column roles, duplicates, extreme values."""

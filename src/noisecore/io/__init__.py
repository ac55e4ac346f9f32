"""Readers and writers of table files."""

lazy from noisecore.io.reading import read_table

__all__ = ["read_table"]

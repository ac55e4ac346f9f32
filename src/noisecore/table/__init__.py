"""Validate and encode a table once: category codes, missing values and class codes."""

from noisecore.table.containers import take_rows
from noisecore.table.encoding import encode_like, encode_table
from noisecore.table.model import Schema, Table
from noisecore.table.targets import (
    Labels,
    NumericTarget,
    Target,
    TargetType,
    encode_class_target,
    encode_labels,
    encode_numeric_target,
    encode_target,
    encode_weights,
)

__all__ = [
    "Labels",
    "NumericTarget",
    "Schema",
    "Table",
    "Target",
    "TargetType",
    "encode_class_target",
    "encode_labels",
    "encode_like",
    "encode_numeric_target",
    "encode_table",
    "encode_target",
    "encode_weights",
    "take_rows",
]

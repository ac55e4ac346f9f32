"""Small matrix algebra. Unlike BLAS, it is single-threaded and bit-identical on every CPU."""

from noisecore._core.dense import invert_matrix, multiply_matrices, softmax

__all__ = ["invert_matrix", "multiply_matrices", "softmax"]

"""Numba decorators for this package's loops."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS: dict[str, Any] = _OPTIONS | {"no_cpython_wrapper": True}


class _TolerantCache(FunctionCache):
    """A disk cache whose failures cost only a compilation."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            # Unpickling a damaged file can raise any error. An empty index lets the save succeed.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, data)


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Compile on first call, release the GIL, and cache the machine code on disk if possible."""
    compiled: Any = njit(nogil=True, **_OPTIONS)(function)
    # Numba raises when no cache directory is writable. Each process then compiles in memory.
    with suppress(RuntimeError):
        compiled._cache = _TolerantCache(function)
    return compiled


def compile_subroutine(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call. Omitting the Python wrapper saves compile time."""
    return njit(**_INNER_OPTIONS)(function)


def define_intrinsic(definition: Callable[..., Any]) -> Any:
    """Define a Numba intrinsic. ``definition`` returns its signature and LLVM code generator."""
    return intrinsic(definition)

"""Parameter validation and random seeds.

Each check returns the validated value, or raises a ValueError that names the parameter.
"""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from noisecore.typing import RandomStateLike


def check_integer(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        limits = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {limits}, got {value!r}")
    return int(value)


def check_number(
    name: str, value: Any, low: float = 0.0, high: float = math.inf, *, brackets: str = "[]"
) -> float:
    """Check a finite number in an interval; ``brackets="(]"`` excludes ``low``, and so on."""
    number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    satisfies_low = number > low if brackets[0] == "(" else number >= low
    satisfies_high = number < high if brackets[1] == ")" else number <= high
    if not (satisfies_low and satisfies_high and math.isfinite(number)):
        closing = ")" if high == math.inf else brackets[1]
        raise ValueError(
            f"{name} must be a number in {brackets[0]}{low:g}, {high:g}{closing}, got {value!r}"
        )
    return number


def check_choice(name: str, value: Any, choices: Collection[Any]) -> Any:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}")
    return bool(value)


def make_generator(random_state: RandomStateLike) -> np.random.Generator:
    """Convert ``random_state`` to a generator without using NumPy's global state."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1, size=4))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(check_integer("random_state", random_state, low=0))


def draw_seeds(generator: np.random.Generator, count: int) -> list[int]:
    return generator.integers(2**31 - 1, size=count).tolist()

"""Argument checks. Every error names the argument and what it may be."""

import math
import reprlib
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def refuse(name: str, allowed: str, value: object) -> NoReturn:
    raise ValueError(f"{name} must be {allowed}; got {reprlib.repr(value)}")


def _is_within(value: Any, low: float, high: float) -> bool:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and bool(low <= value <= high) and abs(value) < 2**1024 - 2**970


def _range(low: float, high: float) -> str:
    if high == math.inf:
        return "" if low == -math.inf else f" of at least {low:,}"
    return f" from {low:,} to {high:,}"


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    value = value.item() if isinstance(value, np.generic) else value
    if not _is_within(value, low, high):
        refuse(name, f"a finite number{_range(low, high)}", value)
    return float(value)


def integer(name: str, value: Any, low: int, high: float = math.inf, *, or_else: str = "") -> int:
    """A whole number in a range. Floats such as 1e6 count; ``or_else`` extends the message."""
    value = value.item() if isinstance(value, np.generic) else value
    if not _is_within(value, low, high) or value != int(value):
        refuse(name, f"a whole number{_range(low, high)}{or_else}", value)
    return int(value)


def integers(name: str, values: Any, low: int, high: float = math.inf) -> tuple[int, ...]:
    """One or more different whole numbers, in the order given."""
    allowed = f"one or more different whole numbers{_range(low, high)}"
    if isinstance(values, str) or not isinstance(values, Iterable):
        refuse(name, f"a sequence of {allowed}", values)
    whole = tuple(integer(f"each of {name}", value, low, high) for value in values)
    if not whole or len(set(whole)) < len(whole):
        refuse(name, allowed, values)
    return whole


def choice(name: str, value: Any, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        refuse(name, "one of " + ", ".join(map(repr, options)), value)
    return value


def vector(name: str, values: ArrayLike) -> Floats:
    """Finite real numbers of shape (T,), from a list, a Series, or a (T,) or (T, 1) array."""
    try:
        if np.iscomplexobj(values) or np.asarray(values).dtype.kind in "mM":
            raise TypeError
        array: Floats = np.ma.asarray(values, dtype=float).filled(np.nan)
    except (TypeError, ValueError):
        refuse(name, "a sequence of real numbers", values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} must have shape (T,) or (T, 1) with T ≥ 1; got {array.shape}")
    bad = np.flatnonzero(~np.isfinite(array))
    if bad.size:
        raise ValueError(f"{name} must be finite; got {array[bad[0]]} at index {bad[0]}")
    return np.ascontiguousarray(array)

"""Grids as they are typed on the command line."""

import math
from collections.abc import Iterable
from typing import Any

MAX_POINTS = 100_000
WHOLE_NUMBERS = ("n_qubits", "shots", "layers", "seed", "delays", "horizons")
_FORMS = "a list (1,2,5), first:last (6:10), start:stop:count (0:12:49) or start:stop:count:log"


def _number(text: str) -> float:
    """Whole numbers stay exact, as a 63-bit seed needs."""
    return int(text) if text.strip().isdecimal() else float(text)


def _range(name: str, text: str) -> list[float]:
    start, stop, *rest = text.split(":")
    if rest[1:] not in ([], ["log"]):
        raise ValueError(_FORMS)
    count = int(rest[0]) if rest else int(stop) - int(start) + 1
    if not 1 + bool(rest) <= count <= MAX_POINTS:
        raise OverflowError(f"a range of {1 + bool(rest)} to {MAX_POINTS:,} values")
    if not rest:
        return list(range(int(start), int(stop) + 1))
    low, high, shares = float(start), float(stop), [i / (count - 1) for i in range(count)]
    if not math.isfinite(high - low):
        raise OverflowError("a range with finite ends")
    if not rest[1:]:
        # Rounding lets a typed value such as 0.3 select its grid point.
        digits = 12 - math.floor(math.log10(max(abs(low), abs(high)) or 1))
        return [round(low + (high - low) * share, digits) + 0.0 for share in shares]
    if min(low, high) <= 0:
        raise OverflowError("a range with ends above 0, to be spaced by ratios")
    values = [float(f"{low * (high / low) ** share:.12g}") for share in shares]
    return list(dict.fromkeys(map(round, values))) if name in WHOLE_NUMBERS else values


def parse_values(name: str, text: str) -> list[Any]:
    """Values and ranges with commas between, such as "1e2:1e8:7:log,inf"."""
    values: list[Any] = []
    for part in text.split(","):
        try:
            if name == "noise":
                values.append(part.strip())
            elif name == "delays" and "+" in part:
                values.append(tuple(map(int, part.split("+"))))
            else:
                numbers = _range(name, part) if ":" in part else [_number(part)]
                values += [(number,) for number in numbers] if name == "delays" else numbers
        except (ValueError, OverflowError) as error:
            allowed = error if isinstance(error, OverflowError) else _FORMS
            raise ValueError(f"The values of {name} must be {allowed}; got {part!r}") from None
    return values


def parse_axes(texts: Iterable[str]) -> dict[str, list[Any]]:
    """``["a_fb=0:12:49", "a-in=0.1,1"]`` as the ``over`` of an analysis."""
    axes = {}
    for text in texts:
        name, equals, values = text.partition("=")
        name = name.strip().replace("-", "_")
        if not equals:
            raise ValueError(f"--over must be FIELD=VALUES, such as a_fb=0:12:49; got {text!r}")
        if name in axes:
            raise ValueError(f"--over names {name} twice; join its values with commas")
        axes[name] = parse_values(name, values)
    return axes

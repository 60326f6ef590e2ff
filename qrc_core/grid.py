"""Grids over the fields of a reservoir, and how their values read as coordinates."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from qrc_core import checks
from qrc_core.reservoir import Reservoir

FIELDS = tuple(field.name for field in fields(Reservoir))
Over = Mapping[str, Iterable[Any]]


def to_coordinate(name: str, value: Any) -> Any:
    """Delays read "1,15", exact shots ``inf`` and a Haar U_res ``layers=0``."""
    if name == "delays":
        return ",".join(map(str, value))
    if name == "shots":
        return float(value or math.inf)
    return (value or 0) if name == "layers" else value


def from_coordinate(name: str, value: Any) -> Any:
    """The field's value for a coordinate. Anything else passes through."""
    if name == "delays" and isinstance(value, str):
        try:
            return tuple(int(part) for part in value.split(","))
        except ValueError:
            checks.refuse("delays", 'whole numbers with commas between, such as "1,15"', value)
    if np.isscalar(value) and (name, value) in (("shots", math.inf), ("layers", 0)):
        return None
    return value


def settings_of(reservoir: Reservoir) -> dict[str, Any]:
    """The fields as plain numbers and strings, fit for NetCDF attributes."""
    return {name: to_coordinate(name, getattr(reservoir, name)) for name in FIELDS}


def reservoir_from(settings: Mapping[Any, Any]) -> Reservoir:
    """The inverse of ``settings_of``. Other keys are ignored, so ``dataset.attrs`` will do."""
    return Reservoir(**{k: from_coordinate(k, settings[k]) for k in FIELDS if k in settings})


@dataclass(frozen=True)
class Grid:
    """A reservoir and the checked values of the fields that vary."""

    base: Reservoir
    axes: Mapping[str, tuple[Any, ...]]

    @classmethod
    def over(cls, base: Reservoir, over: Over | None) -> "Grid":
        if not isinstance(base, Reservoir):
            checks.refuse("reservoir", "a Reservoir", base)
        if not isinstance(over, Mapping | None):
            checks.refuse("over", 'a mapping such as {"a_fb": [1, 2]}', over)
        axes = {}
        for name, values in (over or {}).items():
            checks.choice("each key of over", name, FIELDS)
            if isinstance(values, str) or not np.iterable(values):
                checks.refuse(f"over[{name!r}]", "a sequence of values", values)
            listed = np.asarray(values) if hasattr(values, "__array__") else values
            points = (replace(base, **{name: from_coordinate(name, value)}) for value in listed)
            axis = axes[name] = tuple(getattr(point, name) for point in points)
            if not axis or len(set(axis)) < len(axis):
                checks.refuse(f"over[{name!r}]", "one or more different values", values)
        return cls(base, axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def coords(self) -> dict[str, list[Any]]:
        return {name: [to_coordinate(name, v) for v in axis] for name, axis in self.axes.items()}

    @property
    def most_qubits(self) -> int:
        return max(self.values("n_qubits"))

    @property
    def longest_delay(self) -> int:
        return max(delays[-1] for delays in self.values("delays"))

    def values(self, name: str) -> tuple[Any, ...]:
        """Every value that a field takes on the grid."""
        return self.axes.get(name, (getattr(self.base, name),))

    def point(self, cell: int) -> Reservoir:
        """The reservoir at a flat index."""
        indices = np.unravel_index(cell, self.shape) if self.axes else ()
        chosen = {name: axis[i] for (name, axis), i in zip(self.axes.items(), indices, strict=True)}
        return replace(self.base, **chosen)

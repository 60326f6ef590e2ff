"""A phase map as many small requests, ordered so that it fills in coarse to fine."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from dashboard.ensembles import Request, feedback_grid
from dashboard.experiments import Experiment
from dashboard.scheduler import spread
from qrc_core.grid import settings_of, to_coordinate
from qrc_core.reservoir import MIN_QUBITS
from qrc_core.statevector import LANES

ROWS: dict[str, tuple[Any, ...]] = {
    "a_in": (0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.5, 1.0, 1.5, 2.0, 3.0),
    "shots": (*(10**exponent for exponent in range(2, 13)), None),
    "layers": (1, 2, 3, 4, 5, 7, 10, 15, None),
}
USUAL_MOST_QUBITS = 9  # larger rows join the map when the slider goes there
COARSE_COLUMNS = LANES  # one block of the kernel


@dataclass(frozen=True)
class PhaseMap:
    request: Request  # over the vertical axis and a_fb
    realizations: int

    @classmethod
    def of(cls, now: Experiment, axis: str, color: str) -> "PhaseMap":
        size, rows = now.reservoir.n_qubits, ROWS.get(axis)
        if rows is None:
            size = max(size, USUAL_MOST_QUBITS)
            rows = tuple(range(MIN_QUBITS, size + 1))
        stops = feedback_grid(size)
        request = now.memory() if color == "capacity" or axis == "shots" else now.phases()
        columns = stops[:: round(len(stops) / 24)]
        return cls(request.across(**{axis: rows, "a_fb": columns}), now.realizations)

    def _pieces(self) -> list[tuple[int, int, tuple[int, ...]]]:
        """(realization, row, columns): a sketch, the whole first realization, the others."""
        (_, rows), (_, columns) = self.request.over
        everything = tuple(range(len(columns)))
        coarse = tuple(
            len(columns) * (2 * i + 1) // (2 * COARSE_COLUMNS) for i in range(COARSE_COLUMNS)
        )
        rest = tuple(sorted(set(everything) - set(coarse)))
        order = sorted(range(len(rows)), key=lambda row: (row % 4 > 0, row % 2))
        passes = [(0, coarse), (0, rest), *((r, everything) for r in range(1, self.realizations))]
        return [(realization, row, part) for realization, part in passes for row in order]

    def _compute(self, piece: tuple[int, int, tuple[int, ...]]) -> xr.Dataset:
        (axis, rows), (_, columns) = self.request.over
        realization, row, part = piece
        reservoir = replace(self.request.reservoir, **{axis: rows[row]})
        request = replace(self.request, reservoir=reservoir)
        return request.across(a_fb=[columns[i] for i in part]).one(realization)

    def fill(self) -> Iterator[xr.Dataset]:
        """The map so far, shaped like a sweep's result. What is still to come is NaN or ""."""
        (axis, rows), (_, columns) = self.request.over
        coords = {axis: [to_coordinate(axis, row) for row in rows], "a_fb": list(columns)}
        coords["realization"] = list(range(self.realizations))
        shape = [len(values) for values in coords.values()]
        names = ["capacity"] if self.request.analysis == "memory" else ["lyapunov", "phase"]
        arrays = {
            n: np.full(shape, "", "U11") if n == "phase" else np.full(shape, np.nan) for n in names
        }
        attrs = {k: v for k, v in settings_of(self.request.reservoir).items() if k not in coords}
        for (realization, row, part), result in spread(self._compute, self._pieces()):
            for name, array in arrays.items():
                array[row, list(part), realization] = result[name].values[:, 0]
            variables = {name: (tuple(coords), array.copy()) for name, array in arrays.items()}
            yield xr.Dataset(variables, coords, attrs)

"""The first cycles of a run in full detail, for stepping through the loop."""

import numpy as np
import xarray as xr

from qrc_core.grid import settings_of
from qrc_core.reservoir import Reservoir


def opening_cycles(reservoir: Reservoir, cycles: int, realization: int = 0) -> xr.Dataset:
    """``input``, ``angle`` and ``z`` for each cycle, on the memory task's random input."""
    inputs = reservoir.random_input(cycles, realization)
    z = reservoir.run(inputs, realization=realization)
    variables = {
        "input": ("cycle", inputs),
        "angle": (("cycle", "gate"), reservoir.angles(inputs, z, realization=realization)),
        "z": (("cycle", "qubit"), z),
    }
    return xr.Dataset(variables, {"cycle": np.arange(cycles)}, settings_of(reservoir))

"""What finite shots cost in memory capacity (Kobayashi et al., Appendix C)."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from qrc_core import checks
from qrc_core.capacity import memory
from qrc_core.checks import Floats
from qrc_core.reservoir import Reservoir
from qrc_core.sweep import Realizations

PAPER_A_IN = (0.001, 0.01, 0.1, 1.0)
SHOT_COUNTS = tuple(10.0**power for power in range(1, 13))
LEAST_CAPACITY = 0.2  # above chance; below this there is no memory to preserve


def capacity_against_shots(
    reservoir: Reservoir,
    a_in: Iterable[float] = PAPER_A_IN,
    shots: Iterable[float] = SHOT_COUNTS,
    realizations: Realizations = 8,
    **options: Any,
) -> xr.Dataset:
    """``memory`` over ``a_in`` and ``shots``, with the exact limit at ``shots=inf``.

    The noise is the paper's Gaussian model. ``options`` are those of ``memory``.
    """
    counts = sorted(checks.integers("shots", shots, 1))
    over = {"a_in": a_in, "shots": [*counts, math.inf]}
    return memory(replace(reservoir, noise="gaussian"), realizations, over=over, **options)


def shots_needed(result: xr.Dataset, share: float = 0.9) -> xr.DataArray:
    """The shots a cycle from which the mean capacity keeps ``share`` of its exact value.

    ``result`` is from ``capacity_against_shots``. Both capacities count from the chance level, and
    the answer is interpolated in log(shots). It is the smallest count tried if that is enough,
    infinite if the largest is not, and NaN where exact values leave no memory either.
    """
    share = checks.number("share", share, 0, 1)
    chance = result.attrs["chance"] * result.sizes["delay"]
    capacity = result.capacity.mean("realization").sortby("shots") - chance
    counts = capacity.shots.values[:-1]

    def crossing(curve: Floats) -> float:
        wanted = share * curve[-1]
        short = np.flatnonzero(curve[:-1] < wanted)
        if curve[-1] < LEAST_CAPACITY:
            return math.nan
        if short.size == 0:
            return counts[0]
        if short[-1] == len(counts) - 1:
            return math.inf
        pair = [short[-1], short[-1] + 1]
        return math.exp(np.interp(wanted, curve[pair], np.log(counts[pair])))

    needed = xr.apply_ufunc(crossing, capacity, input_core_dims=[["shots"]], vectorize=True)
    return needed.rename("shots_needed")

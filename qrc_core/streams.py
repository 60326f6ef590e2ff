"""Independent random streams: one for each seed, realization and purpose."""

from enum import IntEnum

import numpy as np

from qrc_core import checks


class Stream(IntEnum):
    """The values are part of what a seed means: add new ones, never renumber."""

    UNITARY = 0
    START = 1
    INPUT = 2
    NOISE = 3
    SHOT_ORDER = 4
    ESN = 5
    SECOND_START = 6

    def generator(self, seed: int, realization: int, *more: int) -> np.random.Generator:
        key = (checks.integer("realization", realization, 0), self.value, *more)
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))

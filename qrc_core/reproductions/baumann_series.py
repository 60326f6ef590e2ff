"""The three series of Baumann et al., step for step as their published digits need them.

The first two are coarse Euler schemes. For accurate signals, use ``qrc_core.signal``.
"""

import numpy as np

from qrc_core import checks
from qrc_core.checks import Floats

SERIES_SEED = 1234
MAX_LENGTH = 20_000


def _mackey_glass(length: int) -> list[float]:
    x = [*(0.9 + 0.2 * np.random.default_rng(SERIES_SEED).random(17)).tolist(), 0.0]
    while len(x) < 517 + length:
        x.append(x[-1] + (0.2 * x[-18] / (1 + x[-18] ** 10) - 0.1 * x[-1]))
    return x[517:]


def _lorenz(length: int) -> list[float]:
    x, y, z, values = 1.0, 1.0, 1.0, []
    for _ in range(2500 + length):
        values.append(x)
        dx, dy, dz = 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z
        x, y, z = x + 0.02 * dx, y + 0.02 * dy, z + 0.02 * dz
    return values[2500:]


def _narma10(length: int) -> list[float]:
    u, y = np.random.default_rng(SERIES_SEED).uniform(0, 0.5, 210 + length).tolist(), [0.0]
    for t in range(209 + length):
        y.append(0.3 * y[t] + 0.05 * y[t] * sum(y[-10:]) + 1.5 * u[max(t - 9, 0)] * u[t] + 0.1)
    return y[210:]


_GENERATORS = {"mackey-glass": _mackey_glass, "lorenz": _lorenz, "narma10": _narma10}
PAPER_SERIES = tuple(_GENERATORS)


def paper_series(name: str, length: int) -> Floats:
    """The first ``length`` values of "mackey-glass", "lorenz" or "narma10", not yet scaled."""
    generate = _GENERATORS[checks.choice("name", name, PAPER_SERIES)]
    return np.array(generate(checks.integer("length", length, 1, MAX_LENGTH)))

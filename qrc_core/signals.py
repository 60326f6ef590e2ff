"""The built-in signals. A longer one always begins with the shorter one."""

from collections.abc import Callable
from functools import partial

import numpy as np

from qrc_core import checks
from qrc_core.checks import Floats
from qrc_core.kernels import managed_kernel
from qrc_core.resources import require_memory

SUBSTEPS = 20  # Runge–Kutta steps between two values
MACKEY_GLASS_DELAY = 17
MACKEY_GLASS_TRANSIENT = 1000
LORENZ_STEP = 0.02
LORENZ_TRANSIENT = 2500
NARMA_TRANSIENT = 200
SPINS = 5
ISING_STEP = 0.05


def _cosine(length: int) -> Floats:
    # Reducing k first keeps the period exact however long the signal is.
    return np.cos(np.pi / 25 * (np.arange(length) % 50))


@managed_kernel
def _production(delayed: float) -> float:
    return 0.2 * delayed / (1 + delayed**10)


@managed_kernel
def mackey_glass(length: int) -> Floats:
    """x(0), x(1), … of dx/dt = 0.2·x(t−17) / (1 + x(t−17)^10) − 0.1·x, with x = 1.2 up to t = 0.

    Fourth-order Runge–Kutta. Each step leaves its start, its middle (by cubic Hermite
    interpolation) and its end in a ring, for the step that comes one delay later.
    """
    h, x = 1 / SUBSTEPS, 1.2
    ring = np.full((MACKEY_GLASS_DELAY * SUBSTEPS, 3), x)
    values = np.empty(length)
    for step in range(length * SUBSTEPS):
        if step % SUBSTEPS == 0:
            values[step // SUBSTEPS] = x
        past = ring[step % len(ring)]
        middle, end = _production(past[1]), _production(past[2])
        k1 = _production(past[0]) - 0.1 * x
        k2 = middle - 0.1 * (x + h / 2 * k1)
        k3 = middle - 0.1 * (x + h / 2 * k2)
        k4 = end - 0.1 * (x + h * k3)
        after = x + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        past[0], past[1], past[2] = x, (x + after) / 2 + h / 8 * (k1 - end + 0.1 * after), after
        x = after
    return values


@managed_kernel
def _lorenz_slope(x: float, y: float, z: float) -> tuple[float, float, float]:
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


@managed_kernel
def lorenz_x(length: int) -> Floats:
    """x of the Lorenz system (σ = 10, ρ = 28, β = 8/3) from (1, 1, 1), every 0.02 time units."""
    h, x, y, z = LORENZ_STEP / SUBSTEPS, 1.0, 1.0, 1.0
    values = np.empty(length)
    for index in range(length):
        values[index] = x
        for _ in range(SUBSTEPS):
            a = _lorenz_slope(x, y, z)
            b = _lorenz_slope(x + h / 2 * a[0], y + h / 2 * a[1], z + h / 2 * a[2])
            c = _lorenz_slope(x + h / 2 * b[0], y + h / 2 * b[1], z + h / 2 * b[2])
            d = _lorenz_slope(x + h * c[0], y + h * c[1], z + h * c[2])
            x += h / 6 * (a[0] + 2 * b[0] + 2 * c[0] + d[0])
            y += h / 6 * (a[1] + 2 * b[1] + 2 * c[1] + d[1])
            z += h / 6 * (a[2] + 2 * b[2] + 2 * c[2] + d[2])
    return values


@managed_kernel
def narma10(drive: Floats) -> Floats:
    """y_{t+1} = 0.3·y_t + 0.05·y_t·(y_t + … + y_{t−9}) + 1.5·u_{t−9}·u_t + 0.1, from ten zeros.

    The textbook recursion diverges sooner or later. Here a u_t that would lift y above 1 is
    halved until it does not, which always ends: with u_t = 0 the next value is at most 0.9.
    """
    u, y = drive.copy(), np.zeros(len(drive))
    for t in range(9, len(u) - 1):
        undriven = 0.3 * y[t] + 0.05 * y[t] * y[t - 9 : t + 1].sum() + 0.1
        while undriven + 1.5 * u[t - 9] * u[t] > 1:
            u[t] /= 2
        y[t + 1] = undriven + 1.5 * u[t - 9] * u[t]
    return y


def _ising(h_x: float, h_z: float, length: int) -> Floats:
    """⟨σ^z⟩ of the middle spin of an open chain that starts all up (Kobayashi et al., Eq. 8)."""
    states = np.arange(2**SPINS)
    z = 1.0 - 2 * (states[:, None] >> np.arange(SPINS) & 1)
    hamiltonian = np.diag(h_z * z.sum(axis=1) - (z[:, :-1] * z[:, 1:]).sum(axis=1))
    for spin in range(SPINS):
        hamiltonian[states, states ^ 1 << spin] = h_x
    energies, modes = np.linalg.eigh(hamiltonian)
    # Whole blocks, so that round-off does not depend on the length.
    values = np.empty((-(-length // 512), 512))
    for block, row in enumerate(values):
        times = ISING_STEP * (512 * block + np.arange(512))
        amplitudes = (np.exp(-1j * np.outer(times, energies)) * modes[0]) @ modes.T
        row[:] = (np.abs(amplitudes) ** 2 * z[:, SPINS // 2]).sum(axis=1)
    return values.ravel()[:length]


def _settled(generate: Callable[[int], Floats], transient: int) -> Callable[[int], Floats]:
    return lambda length: generate(transient + length)[transient:]


_GENERATORS: dict[str, Callable[[int], Floats]] = {
    "cosine": _cosine,
    "mackey-glass": _settled(mackey_glass, MACKEY_GLASS_TRANSIENT),
    "ising-integrable": partial(_ising, 1.0, 0.0),
    "ising-nonintegrable": partial(_ising, 1.05, -0.5),
    "lorenz": _settled(lorenz_x, LORENZ_TRANSIENT),
    "narma10": _settled(
        lambda length: narma10(np.random.default_rng(0).uniform(0, 0.5, length)), NARMA_TRANSIENT
    ),
}
SIGNALS = tuple(_GENERATORS)


def signal(name: str, length: int) -> Floats:
    """The first ``length`` values of a built-in signal, in its own units.

    Args:
        name: "cosine", "mackey-glass", "ising-integrable", "ising-nonintegrable", "lorenz"
            or "narma10".

    >>> signal("cosine", 26)[[0, 25]].tolist()
    [1.0, -1.0]
    """
    generate = _GENERATORS[checks.choice("signal", name, SIGNALS)]
    length = checks.integer("length", length, 1)
    require_memory(24.0 * length, "Use a shorter signal.")
    return generate(length)

"""Fixed points of the loop under a constant input, and the one-cycle Jacobian there."""

import numpy as np

from qrc_core.checks import Floats
from qrc_core.circuit import Complexes
from qrc_core.reservoir import Reservoir

NEWTON_STEPS = 12
RESIDUAL = 1e-11
ANGLE_STEP = 1e-5  # balances round-off against curvature in a central difference


def _linearize(
    reservoir: Reservoir, z: Floats, value: float, realization: int
) -> tuple[Floats, Floats]:
    """The next z when every past z is ``z``, and its derivative by each fed-back component."""
    angles = reservoir.angles([value], [], z0=z)
    nudges = ANGLE_STEP * np.eye(reservoir.n_angles)[1:]
    measured = reservoir.expectations(
        np.vstack([angles, angles + nudges, angles - nudges]), realization
    )
    above, below = np.split(measured[1:], 2)
    return measured[0], (above - below).T / (2 * ANGLE_STEP) * reservoir.a_fb


def find_fixed_point(
    reservoir: Reservoir, guess: Floats, value: float, realization: int
) -> tuple[Floats, Floats] | None:
    """Newton's method from ``guess``, so unstable points are found too.

    Returns the point and the derivative there, (qubit, delay layer × qubit), or None.
    """
    z, n_qubits, last_size = guess.clip(-1, 1), reservoir.n_qubits, np.inf
    for _ in range(NEWTON_STEPS):
        following, derivative = _linearize(reservoir, z, value, realization)
        size = np.abs(following - z).max()
        if size < RESIDUAL:
            return z, derivative
        if size > 2 * last_size:
            break
        slope = derivative.reshape(n_qubits, -1, n_qubits).sum(axis=1) - np.eye(n_qubits)
        z, last_size = (z - np.linalg.lstsq(slope, following - z)[0]).clip(-1, 1), size
    return None


def jacobian_eigenvalues(reservoir: Reservoir, derivative: Floats) -> Complexes:
    """Eigenvalues of one cycle acting on the whole delay buffer, largest modulus first."""
    n_qubits = reservoir.n_qubits
    jacobian = np.eye(n_qubits * reservoir.delays[-1], k=-n_qubits)
    blocks = np.hsplit(derivative, len(reservoir.delays))
    for delay, block in zip(reservoir.delays, blocks, strict=True):
        jacobian[:n_qubits, (delay - 1) * n_qubits : delay * n_qubits] = block
    eigenvalues = np.linalg.eigvals(jacobian).astype(complex)
    return eigenvalues[np.argsort(-np.abs(eigenvalues), kind="stable")]

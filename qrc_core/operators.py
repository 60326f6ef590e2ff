"""U_res for a realization: drawn from its seed, laid out for the kernels, and kept for reuse."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from qrc_core.checkpoints import checkpoint, current_watcher
from qrc_core.checks import Floats
from qrc_core.circuit import Complexes, Layers, draw_haar, feedback_pairs
from qrc_core.resources import require_memory
from qrc_core.simd import aligned_zeros
from qrc_core.statevector import LANES, ROWS, STRIPS, Operator, apply_layers
from qrc_core.streams import Stream

CACHE_BYTES = 450_000_000  # two matrices at N = 12
LARGE_FROM = 11  # qubits from which a Haar draw takes seconds
_large_draws = threading.Lock()


class Draw(NamedTuple):
    """Everything that U_res depends on."""

    n_qubits: int
    layers: int | None
    seed: int
    realization: int

    @property
    def by_gates(self) -> bool:
        """Whether applying the gates takes less arithmetic than the folded matrix."""
        return self.layers is not None and 3 * self.layers * self.n_qubits < 2**self.n_qubits / 4

    @property
    def peak_bytes(self) -> int:
        """QR holds five copies of the matrix."""
        return 0 if self.by_gates else 5 * 16 * 4**self.n_qubits

    def describe(self) -> Layers | Complexes:
        rng = Stream.UNITARY.generator(self.seed, self.realization)
        if self.layers is None:
            require_memory(self.peak_bytes, "Use fewer qubits or a layered U_res.")
            return draw_haar(self.n_qubits, rng)
        return Layers.draw(self.n_qubits, self.layers, rng)

    def matrix(self) -> Complexes:
        u_res = self.describe()
        return _multiply_out(u_res) if isinstance(u_res, Layers) else u_res


def _as_reals(gates: Complexes) -> Floats:
    return np.ascontiguousarray(gates).view(float).reshape(*gates.shape[:2], 8)


def _multiply_out(layers: Layers) -> Complexes:
    size = 2**layers.n_qubits
    gates, destinations = _as_reals(layers.matrices()), layers.cx_destinations()
    matrix, buffers = np.empty((size, size), complex), aligned_zeros(2, size, 2, LANES)
    for first in range(0, size, LANES):
        buffers[0] = 0
        buffers[0, first : first + LANES, 0] = np.eye(LANES)
        state = buffers[apply_layers(gates, destinations, buffers)]
        matrix[:, first : first + LANES] = state[:, 0] + 1j * state[:, 1]
        checkpoint()
    return matrix


def _panels(matrix: Complexes) -> Floats:
    """U_res on the three input terms ⊗ the register's X basis, in panels of ROWS outcomes."""
    size, states = len(matrix), len(matrix) // 4
    strips = aligned_zeros(-(-size // ROWS) * STRIPS, states, 6, LANES)
    batch = 24 * LANES
    for start in range(0, size, batch):
        rows = np.zeros((4, states, batch), complex)
        rows[..., : size - start] = matrix[start : start + batch].reshape(-1, states, 4).T
        terms = np.stack([rows[0] - rows[3], rows[0] + rows[3], rows[1] + rows[2]], axis=1)
        for qubit in range(states.bit_length() - 1):  # a Hadamard on each register qubit
            low, high = terms.reshape(-1, 2, 3 * batch << qubit).swapaxes(0, 1)
            low[:], high[:] = low + high, low - high
        parts = (terms / (2 * states)).view(float).reshape(states, 3, -1, LANES, 2)
        target = strips[start // LANES :][: batch // LANES]
        target[:] = parts.transpose(2, 0, 1, 4, 3).reshape(-1, states, 6, LANES)[: len(target)]
    return strips.reshape(-1, STRIPS, states, 6, LANES)


def _gates(layers: Layers) -> Floats:
    """The layers' gates, with the change of basis and the kernels' normalization merged in."""
    gates = layers.matrices()
    gates[0, 2:] = gates[0, 2:] @ np.array([[0.5, 0.5], [0.5, -0.5]])
    gates[0, 0] /= 2
    return _as_reals(gates)


@contextmanager
def _one_large_draw_at_a_time() -> Iterator[None]:
    """Each needs over 1 GB at N = 12 and cannot be stopped, so abandoned ones must queue."""
    while not _large_draws.acquire(timeout=0.05):
        checkpoint()
    try:
        yield
    finally:
        _large_draws.release()


@cached(
    LRUCache(CACHE_BYTES, getsizeof=lambda operator: operator.panels.nbytes + 100_000),
    condition=threading.Condition(),
)
def _build(draw: Draw) -> Operator:
    wiring = np.array([low - 2 for low, _ in feedback_pairs(draw.n_qubits)], np.int64)
    if draw.by_gates and isinstance(layers := draw.describe(), Layers):
        no_panels = np.empty((0, STRIPS, 0, 6, LANES))
        return Operator(draw.n_qubits, wiring, no_panels, _gates(layers), layers.cx_destinations())
    no_gates, no_destinations = np.empty((0, 0, 8)), np.empty(0, np.int64)
    return Operator(draw.n_qubits, wiring, _panels(draw.matrix()), no_gates, no_destinations)


def operator_for(draw: Draw, delay_layers: int) -> Operator:
    is_new = _build.cache_key(draw) not in _build.cache
    is_huge = is_new and draw.n_qubits >= LARGE_FROM and not draw.by_gates
    with (
        current_watcher().long_step() if is_new else nullcontext(),
        _one_large_draw_at_a_time() if is_huge else nullcontext(),
    ):
        operator = _build(draw)
    return operator._replace(wiring=np.tile(operator.wiring, delay_layers))

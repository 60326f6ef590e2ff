"""The echo state network of Kobayashi et al., Appendix D, for its whole grid side by side."""

import math
from itertools import product

import numpy as np
from numpy.typing import NDArray

from qrc_core.checks import Floats
from qrc_core.simd import aligned_zeros, fma, inlined, kernel, load, splat, store
from qrc_core.streams import Stream

SPECTRAL_RADII = (0.5, 0.75, 0.95, 1.25, 1.5)
LEAK_RATES = (0.4, 0.6, 0.8, 1.0)
GRID = np.array(list(product(SPECTRAL_RADII, LEAK_RATES)))  # rows of (λ, lr)

_NODES, _NETWORKS = 8, 4  # the tile of the matrix product that stays in registers
_TAYLOR = tuple(1 / math.factorial(power) for power in range(9, 0, -1))


def draw_weights(nodes: int, seed: int, realization: int) -> tuple[Floats, Floats]:
    """W_in of ±1, and a dense Gaussian W with spectral radius 1."""
    rng = Stream.ESN.generator(seed, realization, nodes)
    w_in, w = rng.choice([-1.0, 1.0], nodes), rng.standard_normal((nodes, nodes))
    return w_in, w / np.abs(np.linalg.eigvals(w)).max()


@inlined
def tanh(x: float) -> float:
    """tanh to a few units in the last place, without a call or a branch, so that loops vectorize.

    e = exp(−2|x|) − 1 comes from a Taylor series at 1/64 of the argument and six doublings,
    each of which shrinks the series' error.
    """
    y = min(abs(x), 20.0) * (-2 / 64)
    e = 0.0
    for coefficient in _TAYLOR:
        e = (e + coefficient) * y
    for _ in range(6):
        e *= e + 2
    return math.copysign(e / (e + 2), x)


@inlined
def _multiply(panels: Floats, states: Floats, fields: Floats) -> None:
    """fields = states·Wᵀ, with the same round-off whatever runs beside a network."""
    nodes, width = panels.shape[1], states.shape[1]
    for panel in range(len(panels)):
        for first in range(0, len(states), _NETWORKS):
            a = b = c = d = splat(0.0, _NODES)
            for node in range(nodes):
                w = load(panels, (panel * nodes + node) * _NODES, _NODES)
                a = fma(w, splat(states[first, node], _NODES), a)
                b = fma(w, splat(states[first + 1, node], _NODES), b)
                c = fma(w, splat(states[first + 2, node], _NODES), c)
                d = fma(w, splat(states[first + 3, node], _NODES), d)
            at = first * width + panel * _NODES
            store(fields, at, a)
            store(fields, at + width, b)
            store(fields, at + 2 * width, c)
            store(fields, at + 3 * width, d)


@kernel
def _evolve(
    panels: Floats,
    w_in: Floats,
    grid: Floats,
    states: Floats,
    fields: Floats,
    inputs: Floats,
    out: Floats,
) -> None:
    width = states.shape[1]
    for step in range(inputs.shape[1]):
        _multiply(panels, states, fields)
        for network in range(len(grid)):
            radius, value = splat(grid[network, 0], _NODES), splat(inputs[network, step], _NODES)
            for node in range(0, width, _NODES):
                at, driven = network * width + node, value * load(w_in, node, _NODES)
                store(fields, at, fma(radius, load(fields, at, _NODES), driven))
        for index in range(len(grid) * width):
            fields.flat[index] = tanh(fields.flat[index])
        for network in range(len(grid)):
            leak, rest = splat(grid[network, 1], _NODES), splat(1 - grid[network, 1], _NODES)
            for node in range(0, width, _NODES):
                at = network * width + node
                state = fma(leak, load(fields, at, _NODES), rest * load(states, at, _NODES))
                store(states, at, state)
                store(out, (network * inputs.shape[1] + step) * width + node, state)


class EchoStates:
    """z ← (1 − lr)·z + lr·tanh(W_in·s + λ·W·z) from z = 0, for each row (λ, lr) of ``grid``."""

    def __init__(self, w_in: Floats, w: Floats, grid: Floats = GRID) -> None:
        self._nodes = len(w_in)
        padding = -self._nodes % _NODES
        self._w_in = np.pad(w_in, (0, padding))
        rows = np.pad(w, ((0, padding), (0, 0))).reshape(-1, _NODES, self._nodes)
        self._panels = aligned_zeros(len(rows), self._nodes, _NODES)
        self._panels[:] = rows.swapaxes(1, 2)
        self._start(np.array(grid, float), np.zeros((len(grid), len(self._w_in))))

    def _start(self, grid: Floats, states: Floats) -> None:
        self._grid = grid
        self._states, self._fields = aligned_zeros(
            2, len(grid) + -len(grid) % _NETWORKS, len(self._w_in)
        )
        self._states[: len(grid)] = states

    def advance(self, inputs: Floats) -> Floats:
        """Run on. ``inputs`` is (cycle,) or (network, cycle); states are (network, cycle, node)."""
        inputs = np.array(np.broadcast_to(inputs, (len(self._grid), inputs.shape[-1])), order="C")
        out = np.empty((*inputs.shape, len(self._w_in)))
        _evolve(self._panels, self._w_in, self._grid, self._states, self._fields, inputs, out)
        return out[..., : self._nodes]

    def keep(self, wanted: NDArray[np.intp]) -> None:
        """Go on with some of the networks only."""
        self._start(self._grid[wanted], self._states[wanted])

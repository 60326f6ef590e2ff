"""The feedback loop, compiled: arrays in, arrays out, with the delay buffer so a run can go on."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.typed import List
from numpy.typing import NDArray

from qrc_core.checks import Floats
from qrc_core.simd import inlined, kernel
from qrc_core.statevector import Operator, Workspace, run_circuit, sum_z

TANGENT_STEP = 1e-7  # in radians: round-off and curvature both stay near 1e-7 of the derivative
SHOTS_PER_BINOMIAL = 16  # that many single shots cost as much as one binomial draw

managed_kernel = njit(cache=True, nogil=True, error_model="numpy")


class Loop(NamedTuple):
    """What closes the loop for each column."""

    a_in: Floats
    a_fb: Floats
    shots: Floats  # infinite for exact values
    delays: NDArray[np.int64]
    past: Floats  # (column, longest delay, qubit), a ring: cycle k is in row k % longest delay


@inlined
def _set_angles(loop: Loop, column: int, cycle: int, value: float, angles: Floats) -> None:
    _, depth, n_qubits = loop.past.shape
    angles[0] = loop.a_in[column] * value
    for layer in range(len(loop.delays)):
        row = (cycle - loop.delays[layer]) % depth
        for qubit in range(n_qubits):
            angles[1 + layer * n_qubits + qubit] = loop.a_fb[column] * loop.past[column, row, qubit]


@inlined
def _start_cycle(operator: Operator, work: Workspace, loop: Loop, cycle: int, s: Floats) -> None:
    for column in range(len(s)):
        _set_angles(loop, column, cycle, s[column], work.angles[:, column])
    run_circuit(operator, work, len(s), cycle % 2 == 1)


@inlined
def _remember(loop: Loop, column: int, cycle: int, z: Floats) -> None:
    row = cycle % loop.past.shape[1]
    for qubit in range(len(z)):
        loop.past[column, row, qubit] = z[qubit]


@kernel
def measure(operator: Operator, work: Workspace, columns: int) -> None:
    """Fill ``work.z`` from ``work.angles``, exactly."""
    run_circuit(operator, work, columns, False)
    for column in range(columns):
        sum_z(work.probabilities[column], work.z[column])


@kernel
def evolve(
    operator: Operator,
    work: Workspace,
    loop: Loop,
    first_cycle: int,
    inputs: Floats,
    normals: Floats,
    out: Floats,
) -> None:
    """Exact or Gaussian cycles. ``inputs`` is (cycle, column), ``out`` (cycle, column, qubit)."""
    for step in range(len(inputs)):
        _start_cycle(operator, work, loop, first_cycle + step, inputs[step])
        for column in range(inputs.shape[1]):
            z = out[step, column]
            sum_z(work.probabilities[column], z)
            if loop.shots[column] < np.inf:
                for qubit in range(len(z)):
                    spread = np.sqrt(max(1 - z[qubit] ** 2, 0.0) / loop.shots[column])
                    z[qubit] = min(max(z[qubit] + spread * normals[step, qubit], -1.0), 1.0)
            _remember(loop, column, first_cycle + step, z)


@managed_kernel
def generator_list(first: np.random.Generator) -> Any:
    """Built in a cached kernel, since ``typed.List`` compiles anew in every process."""
    generators = List()
    generators.append(first)
    return generators


@managed_kernel
def append_generator(generators: Any, generator: np.random.Generator) -> None:
    generators.append(generator)


@kernel
def _count_each_shot(
    weights: Floats, draws: Floats, sums: Floats, starts: NDArray[np.uint32]
) -> None:
    """Replace probabilities by counts, by the inverse of their running sum.

    A table says where in the sum to start looking, so most shots need a single comparison.
    """
    outcomes, slots = len(weights), 4 * len(weights)
    starts[:] = 0
    total = 0.0
    for outcome in range(outcomes):
        total += weights[outcome]
        sums[outcome], weights[outcome] = total, 0
        starts[np.uint32(total * slots + 1)] = outcome + 1
    sums[-1], highest = np.inf, np.uint32(0)
    for slot in range(slots):
        highest = max(highest, starts[slot])
        starts[slot] = min(highest, outcomes - 1)
    for draw in draws:
        found = starts[np.uint32(draw * slots)]
        found += np.uint32(sums[found] <= draw)
        while sums[found] <= draw:
            found += np.uint32(1)
        weights[found] += 1


@managed_kernel
def _count_by_binomials(weights: Floats, shots: int, rng: np.random.Generator) -> None:
    """Replace probabilities by counts, at a cost that does not grow with the shots."""
    remaining = 1.0
    for outcome in range(len(weights) - 1):
        probability, count = weights[outcome], 0
        if shots > 0 and probability > 0:
            count = (
                shots if probability >= remaining else rng.binomial(shots, probability / remaining)
            )
        weights[outcome] = count
        shots -= count
        remaining -= probability
    weights[-1] = shots


@managed_kernel
def evolve_sampled(
    operator: Operator,
    work: Workspace,
    loop: Loop,
    first_cycle: int,
    inputs: Floats,
    generators: Any,
    out: Floats,
    counts: Floats,
) -> None:
    """As ``evolve``, with real bit strings. ``counts`` (cycle, outcome) gets the first column's."""
    sums, starts = np.empty(counts.shape[1]), np.empty(4 * counts.shape[1] + 2, np.uint32)
    for step in range(len(inputs)):
        _start_cycle(operator, work, loop, first_cycle + step, inputs[step])
        for column in range(inputs.shape[1]):
            weights, z = work.probabilities[column, : counts.shape[1]], out[step, column]
            shots = int(loop.shots[column])
            if shots <= SHOTS_PER_BINOMIAL * len(weights):
                _count_each_shot(weights, generators[column].random(shots), sums, starts)
            else:
                _count_by_binomials(weights, shots, generators[column])
            if column == 0 and len(counts):
                for outcome in range(len(weights)):
                    counts[step, outcome] = weights[outcome]
            sum_z(weights, z)
            for qubit in range(len(z)):
                z[qubit] /= loop.shots[column]
            _remember(loop, column, first_cycle + step, z)


@inlined
def _norm(array: Floats) -> float:
    total = 0.0
    for value in array.flat:
        total += value * value
    return np.sqrt(total)


@kernel
def evolve_tangent(
    operator: Operator,
    work: Workspace,
    loop: Loop,
    tangent: Loop,
    first_cycle: int,
    inputs: Floats,
    growth: Floats,
) -> None:
    """Carry a unit tangent vector over the whole delay buffer along each exact orbit.

    ``tangent`` is a loop with a_in = 0 and a_fb = 1 whose past is that vector. Each orbit has a
    twin column whose angles are moved by ``TANGENT_STEP`` along it. ``growth`` (cycle, column)
    receives the log of each cycle's stretch.
    """
    columns = inputs.shape[1]
    for step in range(len(inputs)):
        cycle = first_cycle + step
        for column in range(columns):
            angles, twin = work.angles[:, 2 * column], work.angles[:, 2 * column + 1]
            _set_angles(loop, column, cycle, inputs[step, column], angles)
            _set_angles(tangent, column, cycle, 0.0, twin)
            length = growth[step, column] = max(_norm(twin), 1e-300)
            for gate in range(len(angles)):
                # R has period 2π; without the wrap a huge angle would swallow the step.
                angles[gate] = np.fmod(angles[gate], 4 * np.pi)
                twin[gate] = angles[gate] + TANGENT_STEP * (twin[gate] / length)
        measure(operator, work, 2 * columns)
        for column in range(columns):
            z, change = work.z[2 * column], work.z[2 * column + 1]
            gain = loop.a_fb[column] * growth[step, column]
            for qubit in range(len(z)):
                change[qubit] = (change[qubit] - z[qubit]) / TANGENT_STEP * gain
            _remember(loop, column, cycle, z)
            _remember(tangent, column, cycle, change)
            growth[step, column] = _normalize(tangent.past[column])


@inlined
def _normalize(vector: Floats) -> float:
    """Scale to unit length without overflow, and return the log of the old length."""
    largest = 0.0
    for value in vector.flat:
        largest = max(largest, abs(value))
    if largest == 0:
        return -np.inf
    for index in range(vector.size):
        vector.flat[index] /= largest
    length = _norm(vector)
    for index in range(vector.size):
        vector.flat[index] /= length
    return np.log(largest) + np.log(length)

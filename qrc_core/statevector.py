"""One cycle for many trajectories at once: angles in, outcome probabilities and ⟨Z⟩ out.

Before U_res the state is a product of the input pair and the feedback register. The register is
kept in the X basis, where R(θ) is two 2×2 blocks. The input pair's state has three terms, which
are folded into U_res once for all the trajectories that share an input angle. A complex product
takes three real ones.

Each trajectory, or column, goes through the same operations in the same order whatever its
neighbours are, so its bits do not depend on the batch.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrc_core.checks import Floats
from qrc_core.simd import (
    CACHE_LINE,
    REGISTER,
    Vector,
    add_outer,
    aligned_zeros,
    fma,
    inlined,
    kernel,
    load,
    prefetch,
    splat,
    store,
)

LANES = REGISTER  # columns in a block, one to a vector lane
STRIPS = 3  # in a panel of U_res; each holds LANES outcomes, and stays in the first-level cache
ROWS = STRIPS * LANES
TILE = LANES * ROWS  # fills three quarters of the registers, with AVX2 and with AVX-512


class Operator(NamedTuple):
    """A realization as the kernels read it. Either ``panels`` or ``gates`` is empty."""

    n_qubits: int
    wiring: NDArray[np.int64]  # lower qubit of each feedback pair, counted within the register
    panels: Floats  # (panel, strip, register state, input term × (re, im), LANES)
    gates: Floats  # (layer, qubit, 2 × 2 × (re, im))
    cx_destinations: NDArray[np.int64]


class Workspace(NamedTuple):
    """Scratch arrays for a number of columns, padded to whole blocks."""

    angles: Floats  # in: (1 + feedback gates, column), the input angle first
    probabilities: Floats  # (column, outcome)
    z: Floats  # out: (column, qubit)
    cosines: Floats  # of half of each angle
    sines: Floats
    register: Floats  # (block, (re, im, re + im), register state, LANES)
    alone: Floats  # the same, unpacked: (column, register state, (re, im, re + im))
    folded: Floats  # one panel with the input folded in: ((re, im, re + im), register state, ROWS)
    tile: Floats  # (three real products, LANES, ROWS)
    state: Floats  # for gate-by-gate U_res: (two buffers, outcome, (re, im), LANES)


def workspace(n_qubits: int, n_angles: int, columns: int) -> Workspace:
    blocks, outcomes = -(-columns // LANES), 2**n_qubits
    padded = blocks * LANES
    return Workspace(
        angles=aligned_zeros(n_angles, padded),
        probabilities=aligned_zeros(padded, -(-outcomes // ROWS) * ROWS),
        z=aligned_zeros(padded, n_qubits),
        cosines=aligned_zeros(n_angles, padded),
        sines=aligned_zeros(n_angles, padded),
        register=aligned_zeros(blocks, 3, outcomes // 4, LANES),
        alone=aligned_zeros(padded, outcomes // 4, 3),
        folded=aligned_zeros(3, outcomes // 4, ROWS),
        tile=aligned_zeros(3, LANES, ROWS),
        state=aligned_zeros(2, outcomes, 2, LANES),
    )


@inlined
def _mix(pr: Vector, pi: Vector, ar: Vector, ai: Vector, q: Vector, b: Vector) -> Vector:
    """The real and imaginary part of p·a + q·b."""
    (qr, qi), (br, bi) = q, b
    zero = splat(-0.0, LANES)
    real = fma(pr, ar, fma(zero - pi, ai, fma(qr, br, (zero - qi) * bi)))
    return real, fma(pr, ai, fma(pi, ar, fma(qr, bi, qi * br)))


@inlined
def _read(array: Floats, at: int, gap: int) -> Vector:
    return load(array, at, LANES), load(array, at + gap, LANES)


@inlined
def _write(array: Floats, at: int, gap: int, amplitude: Vector) -> None:
    store(array, at, amplitude[0])
    store(array, at + gap, amplitude[1])


@inlined
def _insert_zeros(index: int, position: int, count: int) -> int:
    low = index & ((1 << position) - 1)
    return ((index - low) << count) + low


@kernel
def _prepare_register(operator: Operator, work: Workspace, block: int) -> None:
    """Apply the feedback gates to |0…0⟩, whose X-basis amplitudes are all equal."""
    register = work.register[block]
    gap = register.shape[1] * LANES
    zero = splat(0.0, LANES)
    for at in range(0, gap, LANES):
        _write(register, at, gap, (splat(1.0, LANES), zero))
    for gate in range(1, len(work.angles)):
        c = load(work.cosines[gate], block * LANES, LANES)
        s = load(work.sines[gate], block * LANES, LANES)
        cos, sin, minus_s = fma(c, c, (zero - s) * s), (s + s) * c, zero - s
        # |++⟩ and |−−⟩ mix by [[p, q], [−q*, p*]] with p = c·exp(−iθ) and q = −i·s·exp(iθ).
        pr, pi, qr, qi = c * cos, zero - c * sin, s * sin, minus_s * cos
        qubit = operator.wiring[gate - 1]
        step = LANES << qubit
        for group in range(gap // (4 * LANES)):
            at = _insert_zeros(group, qubit, 2) * LANES
            a, d = _read(register, at, gap), _read(register, at + 3 * step, gap)
            _write(register, at, gap, _mix(pr, pi, a[0], a[1], (qr, qi), d))
            _write(
                register, at + 3 * step, gap, _mix(pr, zero - pi, d[0], d[1], (zero - qr, qi), a)
            )
            # |+−⟩ and |−+⟩ mix by [[c, −i·s], [−i·s, c]].
            a, d = _read(register, at + step, gap), _read(register, at + 2 * step, gap)
            _write(register, at + step, gap, (fma(c, a[0], s * d[1]), fma(c, a[1], minus_s * d[0])))
            mixed = fma(c, d[0], s * a[1]), fma(c, d[1], minus_s * a[0])
            _write(register, at + 2 * step, gap, mixed)
    for at in range(0, gap, LANES):
        real, imaginary = _read(register, at, gap)
        store(register, at + 2 * gap, real + imaginary)


@inlined
def _input_terms(work: Workspace, column: int) -> tuple[float, float, float]:
    """(u, Re v, Im v) in 2·R(θ)|00⟩ ∝ (|00⟩ − |11⟩) + u·(|00⟩ + |11⟩) + v·(|01⟩ + |10⟩)."""
    c, s = work.cosines[0, column], work.sines[0, column]
    cos, sin = c * c - s * s, 2 * s * c
    return cos, sin * sin, -sin * cos


@inlined
def _fold(strip: Floats, state: int, terms: tuple[float, float, float]) -> Vector:
    """LANES amplitudes of U_res·(input pair ⊗ one register state), as (re, im, re + im)."""
    at = state * 6 * LANES
    u, vr = splat(terms[0], LANES), splat(terms[1], LANES)
    real = fma(u, load(strip, at + 2 * LANES, LANES), load(strip, at, LANES))
    imaginary = fma(u, load(strip, at + 3 * LANES, LANES), load(strip, at + LANES, LANES))
    cr, ci = load(strip, at + 4 * LANES, LANES), load(strip, at + 5 * LANES, LANES)
    real = fma(splat(-terms[2], LANES), ci, fma(vr, cr, real))
    imaginary = fma(splat(terms[2], LANES), cr, fma(vr, ci, imaginary))
    return real, imaginary, real + imaginary


@inlined
def _squared_modulus(reals: Vector, imaginaries: Vector, sums: Vector) -> Vector:
    """|Σ w·ψ|² from the three real products Σ wr·ψr, Σ wi·ψi and Σ (wr + wi)·(ψr + ψi)."""
    real, imaginary = reals - imaginaries, sums - (reals + imaginaries)
    return fma(real, real, imaginary * imaginary)


@inlined
def _unpack_lane(work: Workspace, column: int) -> None:
    register = work.register[column // LANES]
    for state in range(register.shape[1]):
        for part in range(3):
            work.alone[column, state, part] = register[part, state, column % LANES]


@inlined
def _column_product(strip: Floats, work: Workspace, column: int, row: int) -> None:
    """A column with an input angle of its own: fold and multiply in one pass."""
    terms, register = _input_terms(work, column), work.alone[column]
    reals = imaginaries = sums = splat(0.0, LANES)
    for state in range(len(strip)):
        for line in range(0, 6 * LANES, CACHE_LINE):
            prefetch(strip, state * 6 * LANES + line + 32 * CACHE_LINE)
        wr, wi, ws = _fold(strip, state, terms)
        reals = add_outer(register, 3 * state, wr, reals)
        imaginaries = add_outer(register, 3 * state + 1, wi, imaginaries)
        sums = add_outer(register, 3 * state + 2, ws, sums)
    store(work.probabilities[column], row, _squared_modulus(reals, imaginaries, sums))


@inlined
def _fold_panel(panel: Floats, work: Workspace, column: int) -> None:
    terms, gap = _input_terms(work, column), work.folded[0].size
    for strip in range(STRIPS):
        for state in range(panel.shape[1]):
            wr, wi, ws = _fold(panel[strip], state, terms)
            at = state * ROWS + strip * LANES
            _write(work.folded, at, gap, (wr, wi))
            store(work.folded, at + 2 * gap, ws)


@inlined
def _block_product(work: Workspace, block: int, row: int) -> None:
    """A block whose columns share the input angle that ``work.folded`` holds."""
    for part in range(3):
        folded, register = work.folded[part], work.register[block, part]
        tile = splat(0.0, TILE)
        for state in range(len(folded)):
            tile = add_outer(register, state * LANES, load(folded, state * ROWS, ROWS), tile)
        store(work.tile, part * TILE, tile)
    for lane in range(LANES):
        reals = load(work.tile, lane * ROWS, ROWS)
        imaginaries = load(work.tile, TILE + lane * ROWS, ROWS)
        sums = load(work.tile, 2 * TILE + lane * ROWS, ROWS)
        modulus = _squared_modulus(reals, imaginaries, sums)
        store(work.probabilities[block * LANES + lane], row, modulus)


@kernel
def _apply_panels(panels: Floats, work: Workspace, columns: int, backwards: bool) -> None:
    for count in range(len(panels)):
        index = len(panels) - 1 - count if backwards else count
        panel, folded_angle = panels[index], np.nan
        for first in range(0, columns, LANES):
            stop, angle = min(first + LANES, columns), work.angles[0, first]
            shared = stop - first > 1 or angle == folded_angle
            for column in range(first + 1, stop):
                shared &= work.angles[0, column] == angle
            if shared:
                if angle != folded_angle:
                    _fold_panel(panel, work, first)
                    folded_angle = angle
                _block_product(work, first // LANES, index * ROWS)
                continue
            for strip in range(STRIPS):
                for column in range(first, stop):
                    if count == strip == 0:
                        _unpack_lane(work, column)
                    _column_product(panel[strip], work, column, index * ROWS + strip * LANES)


@kernel
def apply_layers(gates: Floats, cx_destinations: NDArray[np.int64], buffers: Floats) -> int:
    """Run a layered U_res on ``buffers[0]``. Returns which buffer holds the result."""
    for layer in range(len(gates)):
        state, spare = buffers[layer % 2], buffers[1 - layer % 2]
        for qubit in range(gates.shape[1]):
            g = gates[layer, qubit]
            pr, pi = splat(g[0], LANES), splat(g[1], LANES)
            q = splat(g[2], LANES), splat(g[3], LANES)
            r = splat(g[4], LANES), splat(g[5], LANES)
            sr, si = splat(g[6], LANES), splat(g[7], LANES)
            for pair in range(len(state) // 2):
                low = _insert_zeros(pair, qubit, 1) * 2 * LANES
                high = low + (2 * LANES << qubit)
                a, b = _read(state, low, LANES), _read(state, high, LANES)
                _write(state, low, LANES, _mix(pr, pi, a[0], a[1], q, b))
                _write(state, high, LANES, _mix(sr, si, b[0], b[1], r, a))
        for outcome in range(len(state)):
            amplitude = _read(state, outcome * 2 * LANES, LANES)
            _write(spare, cx_destinations[outcome] * 2 * LANES, LANES, amplitude)
    return len(gates) % 2


@kernel
def _apply_gates(operator: Operator, work: Workspace, block: int) -> None:
    """U_res gate by gate, for layered circuits too shallow to be worth a matrix."""
    state, register = work.state[0], work.register[block]
    for lane in range(LANES):
        u, vr, vi = _input_terms(work, block * LANES + lane)
        pair = (complex(1 + u), complex(vr, vi), complex(vr, vi), complex(u - 1))
        for outcome in range(len(state)):
            rest = complex(register[0, outcome >> 2, lane], register[1, outcome >> 2, lane])
            amplitude = pair[outcome & 3] * rest
            state[outcome, 0, lane], state[outcome, 1, lane] = amplitude.real, amplitude.imag
    state = work.state[apply_layers(operator.gates, operator.cx_destinations, work.state)]
    for outcome in range(len(state)):
        for lane in range(LANES):
            real, imaginary = state[outcome, 0, lane], state[outcome, 1, lane]
            work.probabilities[block * LANES + lane, outcome] = real * real + imaginary * imaginary


@kernel
def run_circuit(operator: Operator, work: Workspace, columns: int, backwards: bool) -> None:
    """Fill ``work.probabilities`` from ``work.angles``.

    ``backwards`` changes no result. Alternating it finds the last cycle's panels still in cache.
    """
    for gate in range(len(work.angles)):
        for column in range(columns):
            half = work.angles[gate, column] / 2
            work.cosines[gate, column], work.sines[gate, column] = np.cos(half), np.sin(half)
    for block in range(-(-columns // LANES)):
        _prepare_register(operator, work, block)
        if len(operator.gates):
            _apply_gates(operator, work, block)
    _apply_panels(operator.panels, work, columns, backwards)


@kernel
def sum_z(weights: Floats, z: Floats) -> None:
    """z[i] = Σ ±weights[outcome], by the sign of qubit i. Overwrites ``weights``."""
    for qubit in range(len(z) - 1, 1, -1):
        difference = splat(0.0, 4)
        for at in range(0, 1 << qubit, 4):
            low, high = load(weights, at, 4), load(weights, at + (1 << qubit), 4)
            difference = difference + (low - high)
            store(weights, at, low + high)
        store(weights, 1 << qubit, difference)
        spent = weights[1 << qubit :]
        z[qubit] = (spent[0] + spent[1]) + (spent[2] + spent[3])
    z[1] = (weights[0] + weights[1]) - (weights[2] + weights[3])
    z[0] = (weights[0] + weights[2]) - (weights[1] + weights[3])

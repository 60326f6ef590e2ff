"""The same trajectories on other simulators, each written the fastest plain way we know.

A peer takes reservoirs that share U_res and returns ``run(inputs) -> (reservoir, cycle, qubit)``.
Drawing U_res, building circuits and compiling happen before ``run``, so they are not timed.
"""

import numpy as np

from qrc_core.circuit import OPENING_ANGLE, feedback_pairs
from qrc_core.streams import Stream


def _pairs(reservoir):
    return [(0, 1), *feedback_pairs(reservoir.n_qubits) * len(reservoir.delays)]


def _signs(n_qubits):
    return 1.0 - 2 * (np.arange(2**n_qubits)[:, None] >> np.arange(n_qubits) & 1)


def _loop(reservoirs, probabilities):
    """The feedback loop around ``probabilities(angles)``, one trajectory after another."""
    signs = _signs(reservoirs[0].n_qubits)

    def trajectory(reservoir, inputs):
        depth, noise = reservoir.delays[-1], Stream.NOISE.generator(reservoir.seed, 0)
        z = np.tile(reservoir.start(), (depth + len(inputs), 1))
        delays = np.array(reservoir.delays)
        for k, value in enumerate(inputs, depth):
            fed_back = (reservoir.a_fb * z[k - delays]).ravel().tolist()
            weights = probabilities([reservoir.a_in * value, *fed_back])
            if reservoir.is_sampled:
                weights = noise.multinomial(reservoir.shots, weights) / reservoir.shots
            z[k] = weights @ signs
            if reservoir.shots and not reservoir.is_sampled:
                spread = np.sqrt((1 - z[k] ** 2) / reservoir.shots)
                z[k] = (z[k] + spread * noise.standard_normal(len(spread))).clip(-1, 1)
        return z[depth:]

    return lambda inputs: np.array([trajectory(reservoir, inputs) for reservoir in reservoirs])


def qulacs_blas(reservoirs):
    """A parametric circuit, then a Haar U_res through BLAS or a layered one as native gates."""
    from qulacs import ParametricQuantumCircuit, QuantumState

    first = reservoirs[0]
    circuit, state = ParametricQuantumCircuit(first.n_qubits), QuantumState(first.n_qubits)
    for pair in _pairs(first):
        circuit.add_parametric_RX_gate(pair[0], 0)
        circuit.add_parametric_RX_gate(pair[1], 0)
        circuit.add_parametric_multi_Pauli_rotation_gate(list(pair), [3, 3], 0)
    if first.layers:
        layers = first.draw(0).describe()
        for qubit in range(first.n_qubits):
            circuit.add_RotY_gate(qubit, OPENING_ANGLE)
        for layer in layers.rotations:
            for qubit, (axis, angle) in enumerate(layer):
                getattr(circuit, f"add_Rot{axis.upper()}_gate")(qubit, angle)
            for pair in layers.cx_pairs:
                circuit.add_CNOT_gate(*pair)
    unitary = None if first.layers else first.unitary()

    def probabilities(angles):
        for index in range(3 * len(angles)):
            circuit.set_parameter(index, -angles[index // 3])  # Qulacs turns the other way
        state.set_zero_state()
        circuit.update_quantum_state(state)
        amplitudes = state.get_vector() if unitary is None else unitary @ state.get_vector()
        return amplitudes.real**2 + amplitudes.imag**2

    return _loop(reservoirs, probabilities)


def aer(reservoirs):
    from qiskit_aer import AerSimulator

    circuit = reservoirs[0].circuit()
    circuit.save_probabilities()
    simulator = AerSimulator(method="statevector", max_parallel_threads=1)

    def probabilities(angles):
        binds = [{name: [angle] for name, angle in zip(circuit.parameters, angles, strict=True)}]
        return (
            simulator.run(circuit, parameter_binds=binds, shots=1).result().data()["probabilities"]
        )

    return _loop(reservoirs, probabilities)


def lightning(reservoirs):
    import pennylane as qml

    first = reservoirs[0]
    wires = list(range(first.n_qubits))[::-1]  # PennyLane's first wire is the highest bit
    device = qml.device("lightning.qubit", wires=first.n_qubits)
    u_res = qml.QubitUnitary(first.unitary(), wires)

    def probabilities(angles):
        gates = []
        for (i, j), angle in zip(_pairs(first), angles, strict=True):
            gates += [qml.RX(angle, i), qml.RX(angle, j), qml.IsingZZ(angle, (i, j))]
        return device.execute(qml.tape.QuantumScript([*gates, u_res], [qml.probs(wires)]))

    return _loop(reservoirs, probabilities)


def jax_scan(reservoirs):
    """``jit`` of ``scan`` over the cycles, with ``vmap`` over the reservoirs."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    first = reservoirs[0]
    n, delays = first.n_qubits, np.array(first.delays)
    signs, unitary = _signs(n), jnp.asarray(first.unitary())

    def r_gate(state, low, angle):
        c, s = jnp.cos(angle / 2), -1j * jnp.sin(angle / 2)
        rx = jnp.array([[c, s], [s, c]])
        gate = jnp.array([c + s, c - s, c - s, c + s])[:, None] * jnp.kron(rx, rx)
        return jnp.einsum("ij,ajb->aib", gate, state.reshape(-1, 4, 2**low)).ravel()

    def trajectory(a_in, a_fb, unitary, inputs, noise):
        def cycle(past, given):
            value, draw = given
            angles = jnp.append(a_in * value, a_fb * past[delays - 1])
            state = jnp.zeros(2**n, complex).at[0].set(1)
            for index, (low, _) in enumerate(_pairs(first)):
                state = r_gate(state, low, angles[index])
            state = unitary @ state
            weights = state.real**2 + state.imag**2
            if first.is_sampled:
                picks = jnp.searchsorted(jnp.cumsum(weights), draw)
                weights = jnp.bincount(picks, length=2**n) / first.shots
            z = weights @ signs
            if first.shots and not first.is_sampled:
                z = jnp.clip(z + jnp.sqrt((1 - z**2) / first.shots) * draw, -1, 1)
            return jnp.vstack([z, past[:-1]]), z

        return jax.lax.scan(cycle, jnp.tile(first.start(), (delays[-1], 1)), (inputs, noise))[1]

    weights = np.array([(r.a_in, r.a_fb) for r in reservoirs]).T
    if len(reservoirs) > 1:
        compiled = jax.jit(jax.vmap(trajectory, (0, 0, None, None, None)))
    else:
        compiled, weights = jax.jit(trajectory), weights[:, 0]

    def run(inputs):
        rng = Stream.NOISE.generator(first.seed, 0)
        draw, width = (rng.random, first.shots) if first.is_sampled else (rng.standard_normal, n)
        z = compiled(*weights, unitary, inputs, draw((len(inputs), width)))
        return np.asarray(z).reshape(len(reservoirs), -1, n)

    return run


PEERS = {"Qulacs": qulacs_blas, "JAX": jax_scan, "Aer": aer, "Lightning": lightning}

"""A job's circuits in a backend's own gates: made once, checked, measured up and stored."""

import base64
import io
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from qiskit import QuantumCircuit, generate_preset_pass_manager, qasm3, qpy
from qiskit.circuit import CircuitInstruction
from qiskit.providers import BackendV2

from qrc_core.ensemble_reservoir import BASES
from qrc_core.hardware.experiments import Experiment
from qrc_core.hardware.journal import HardwareError

HERON_GATES = ["cz", "rz", "sx", "x"]  # for the ideal simulator, which has no gates of its own


@dataclass(frozen=True)
class CircuitSize:
    """The largest of a job's circuits."""

    qubits: tuple[int, ...]  # on the device
    two_qubit_gates: int
    depth: int
    seconds: float
    fidelity: float  # the chance that no gate errs, from the backend's calibration


def measured_circuits(experiment: Experiment) -> list[QuantumCircuit]:
    return [circuit.measure_all(inplace=False) for circuit in experiment.circuits()]


def transpile(experiment: Experiment, backend: BackendV2 | None) -> list[QuantumCircuit]:
    """The circuits with their measurements, all on the same qubits of the device."""
    options: dict[str, Any] = {"backend": backend} if backend else {"basis_gates": HERON_GATES}
    if backend and backend.num_qubits < experiment.reservoir.n_qubits:
        raise HardwareError(
            f"{backend.name} has {backend.num_qubits} qubits, and this reservoir needs "
            f"{experiment.reservoir.n_qubits}."
        )
    circuits = []
    for circuit in measured_circuits(experiment):
        circuits.append(generate_preset_pass_manager(3, seed_transpiler=0, **options).run(circuit))
        if layout := circuits[0].layout:
            options["initial_layout"] = layout.initial_index_layout(filter_ancillas=True)
    return circuits


def steps(circuit: QuantumCircuit) -> list[tuple[CircuitInstruction, tuple[int, ...]]]:
    """Each gate and measurement, with the numbers of its qubits."""
    return [
        (step, tuple(circuit.find_bit(qubit).index for qubit in step.qubits))
        for step in circuit.data
        if step.name != "barrier"
    ]


def used_qubits(circuits: list[QuantumCircuit]) -> list[int]:
    return sorted({q for circuit in circuits for _, qubits in steps(circuit) for q in qubits})


def validate(circuits: list[QuantumCircuit], backend: BackendV2, shots: int) -> None:
    """The Sampler checks nothing, and a job that fails on the device may still be charged."""
    target = backend.target
    for circuit in circuits:
        for step, qubits in steps(circuit):
            if not target.instruction_supported(step.name, qubits):
                raise HardwareError(
                    f"{backend.name} does not offer {step.name} on qubits {qubits} now. "
                    "Try again after its next calibration, or plan a new run."
                )
    most = getattr(backend.configuration(), "max_shots", None)
    if most and shots > most:
        raise HardwareError(f"{backend.name} takes at most {most:,} shots; got {shots:,}.")


def size_of(circuits: list[QuantumCircuit], backend: BackendV2 | None) -> CircuitSize:
    circuit = max(circuits, key=QuantumCircuit.size)
    gates = [(step.name, qubits) for step, qubits in steps(circuit) if step.name != "measure"]
    seconds, fidelity = 0.0, 1.0
    if backend:
        calibrations = [backend.target[name][qubits] for name, qubits in gates]
        fidelity = math.prod(1 - (known.error or 0) for known in calibrations if known)
        seconds = circuit.estimate_duration(backend.target)
    pairs = sum(len(qubits) == 2 for _, qubits in gates)
    return CircuitSize(tuple(used_qubits(circuits)), pairs, circuit.depth(), seconds, fidelity)


def bits_of(result: Any) -> NDArray[np.bool_]:
    """A Sampler's result as (cycle, shot, feature). Only "little" puts qubit i in column i."""
    return np.concatenate([pub.data.meas.to_bool_array(order="little") for pub in result], axis=-1)


def to_text(circuits: list[QuantumCircuit]) -> str:
    qpy.dump(circuits, buffer := io.BytesIO())
    return base64.b64encode(buffer.getvalue()).decode()


def from_text(text: str) -> list[QuantumCircuit]:
    return qpy.load(io.BytesIO(base64.b64decode(text)))


def to_qasm(experiment: Experiment, transpiled: str | None = None) -> dict[str, str]:
    """A job's circuits as OpenQASM 3 with their angles as inputs, by an ending for a file's name.

    The feedback loop has one, under "", and the split-ensemble reservoir "-z" and "-x".
    ``transpiled`` is a setup's ``circuits``, for the form that the backend gets.
    """
    circuits = from_text(transpiled) if transpiled else measured_circuits(experiment)
    endings = [""] if len(circuits) == 1 else [f"-{basis}" for basis in BASES]
    return dict(zip(endings, map(qasm3.dumps, circuits), strict=True))

"""Aer in a device's place: ideal, or with the noise of one of IBM's calibration snapshots."""

from functools import cache, lru_cache

from qiskit import QuantumCircuit
from qiskit.providers import BackendV2
from qiskit.transpiler import Target
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors
from qiskit_aer.primitives import SamplerV2

from qrc_core.checks import Floats
from qrc_core.hardware.experiments import IDEAL
from qrc_core.hardware.journal import Journal
from qrc_core.hardware.transpiling import bits_of, from_text, steps, used_qubits
from qrc_core.streams import Stream


@cache
def _fake_classes() -> dict[str, type]:
    from qiskit_ibm_runtime import fake_provider

    kinds = [kind for kind in vars(fake_provider).values() if isinstance(kind, type)]
    return {kind.backend_name: kind for kind in kinds if hasattr(kind, "backend_name")}


@lru_cache(maxsize=4)
def fake_backend(name: str) -> BackendV2 | None:
    """None stands for the ideal simulator."""
    if name == IDEAL:
        return None
    if name not in _fake_classes():
        raise ValueError(
            f"There is no fake device {name[:40]!r}. Rehearse on {IDEAL}, or on one of "
            f"{', '.join(sorted(_fake_classes()))}."
        )
    return _fake_classes()[name]()


def on_own_qubits(circuit: QuantumCircuit, qubits: list[int]) -> QuantumCircuit:
    """The circuit without the device's idle qubits."""
    small = QuantumCircuit(len(qubits))
    small.add_register(*circuit.cregs)
    for step, wires in steps(circuit):
        small.append(step.operation, [qubits.index(wire) for wire in wires], step.clbits)
    return small


def noise_on(device: Target, circuits: list[QuantumCircuit]) -> NoiseModel:
    """Aer's device model, cut down to the gates in use. A whole Heron's takes 30 times as long."""
    qubits = used_qubits(circuits)
    used = {(step.name, wires) for circuit in circuits for step, wires in steps(circuit)}
    small = Target(qubit_properties=[device.qubit_properties[qubit] for qubit in qubits])
    for name in sorted({name for name, _ in used}):
        small.add_instruction(
            device.operation_from_name(name),
            {tuple(map(qubits.index, w)): device[name][w] for own, w in used if own == name},
        )
    model = NoiseModel()
    for wires, error in basic_device_readout_errors(target=small):
        model.add_readout_error(error, wires)
    for name, wires, error in basic_device_gate_errors(target=small):
        model.add_quantum_error(error.to_quantumchannel(), name, wires)
    return model


class Rehearsal:
    """Runs the very circuits that a device would get."""

    def __init__(self, journal: Journal) -> None:
        self._journal, setup = journal, journal.run.setup
        circuits = from_text(setup.circuits)
        self._circuits = [on_own_qubits(circuit, used_qubits(circuits)) for circuit in circuits]
        self._options: dict[str, object] = {"max_parallel_threads": 1, "method": "statevector"}
        if backend := fake_backend(setup.backend):
            noise = noise_on(backend.target, circuits)
            self._options |= {"noise_model": noise, "method": "density_matrix"}

    def measure(self, angles: Floats) -> None:
        run = self._journal.run
        # A seed for each job: one for all would repeat the same bits every cycle.
        stream = Stream.NOISE.generator(run.experiment.reservoir.seed, 0, run.jobs_done)
        sampler = SamplerV2(
            seed=int(stream.integers(2**62)), options={"backend_options": self._options}
        )
        job = sampler.run([(c, angles) for c in self._circuits], shots=run.experiment.shots)
        self._journal.write_shots(job.job_id(), bits_of(job.result()))

    def cancel(self) -> None:
        """No job outlives ``measure``."""

    def close(self) -> None:
        """Nothing is held."""

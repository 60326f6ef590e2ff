"""Plans, rehearsals on Aer, and the journals that they leave."""

import json
from dataclasses import replace

import numpy as np
import pytest
from qiskit import qasm3
from qiskit.quantum_info import Statevector

from qrc_core import hardware
from qrc_core.hardware import PRESET, FeedbackLoop, SingleJob, rehearsal, transpiling
from tests.qrc_core.ibm_fixtures import STRICT, small_loop

pytestmark = STRICT


def rehearse(experiment, backend="aer", **options):
    return hardware.drive(hardware.plan(experiment, backend).accept(), **options)


def test_the_preset_fits_the_open_plan_and_shows_memory():
    plan = hardware.plan(FeedbackLoop.of())
    assert plan.setup.cap < 600
    assert not plan.warnings
    assert (plan.prediction.simulated.min("repeat")[:2] > [0.9, 0.4]).all()


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        ({"a_in": 0.001}, "only give noise: a_in = 0.001 moves"),
        ({"a_in": 0.001, "a_fb": 30}, "only give noise: at a_fb = 30"),
        ({"a_fb": 0}, "hardly remembers"),
        ({"layers": 120}, "only give noise: a shot passes all gates"),
    ],
)
def test_settings_that_can_only_give_noise_are_warned_of(change, warning):
    plan = hardware.plan(FeedbackLoop.of(replace(PRESET, **change), 20), "fake_manila")
    assert any(warning in text for text in plan.warnings)


@pytest.mark.parametrize(
    "experiment",
    [
        FeedbackLoop.of(replace(PRESET, n_qubits=5, delays=(1, 3)), 40, "lorenz", realization=2),
        SingleJob.of(cycles=40, shots=500),
    ],
    ids=["feedback", "single job"],
)
def test_an_ideal_rehearsal_has_shot_noise_and_nothing_else(experiment):
    data = hardware.analyse(rehearse(experiment))
    sigmas = ((data.z - data.ideal) / np.sqrt((1 - data.ideal**2) / experiment.shots)).values
    assert 0.8 < sigmas.std() < 1.2
    assert abs(sigmas.mean(axis=0)).max() < 4 / np.sqrt(40)  # one seed for all cycles would fail
    assert np.isfinite(data.measured).all()


def test_the_cut_down_noise_is_that_of_the_whole_device():
    from qiskit_aer import AerSimulator

    backend = rehearsal.fake_backend("fake_manila")
    (circuit,) = transpiling.transpile(small_loop(), backend)
    circuit = circuit.assign_parameters(np.arange(5))
    qubits = transpiling.used_qubits([circuit])
    cut = AerSimulator(noise_model=rehearsal.noise_on(backend.target, [circuit]))
    runs = [
        (AerSimulator.from_backend(backend), circuit),
        (cut, rehearsal.on_own_qubits(circuit, qubits)),
        (AerSimulator(), circuit),
    ]
    whole, ours, ideal = (
        np.array([counts.get(f"{outcome:04b}", 0) for outcome in range(16)]) / 1e5
        for simulator, own in runs
        for counts in [simulator.run(own, shots=100_000, seed_simulator=1).result().get_counts()]
    )
    assert abs(ours - whole).max() < 0.006 < 0.02 < abs(ideal - whole).max()


def test_a_stopped_rehearsal_resumes_to_the_same_shots():
    def stop_halfway(run):
        if run.message.startswith("3 of"):
            hardware.stop(run)

    part = rehearse(small_loop(6), progress=stop_halfway)
    assert (part.state, part.cycles_done) == ("stopped", 3)
    assert hardware.analyse(part).z.shape == (3, 4)
    np.testing.assert_array_equal(hardware.drive(part).record(), rehearse(small_loop(6)).record())


def test_exported_qasm_is_the_reservoirs_cycle():
    experiment, angles = FeedbackLoop.of(), [0.3, -1.2, 2.5, 0.7, 4.0]
    circuit = qasm3.loads(hardware.to_qasm(experiment)[""]).assign_parameters(angles)
    state = Statevector(circuit.remove_final_measurements(inplace=False))
    z = [state.probabilities([qubit]) @ [1, -1] for qubit in range(4)]
    np.testing.assert_allclose(z, PRESET.expectations(angles)[0], atol=1e-12)


def test_a_circuit_that_the_device_cannot_run_is_refused():
    backend = rehearsal.fake_backend("fake_manila")
    with pytest.raises(hardware.HardwareError, match="does not offer rx"):
        transpiling.validate(transpiling.measured_circuits(small_loop()), backend, 10)


def test_newer_foreign_and_damaged_journals_are_refused():
    run = rehearse(small_loop())
    header, *events = run.path.read_text().splitlines(keepends=True)
    for lines, message in (
        ([json.dumps(json.loads(header) | {"version": 2}) + "\n"], "Upgrade qrc-explorer"),
        (["cycle,z\n"], "not the journal"),
        ([header, "{garbled\n", *events], "damaged"),
        ([header, *events[2:]], "out of order"),
    ):
        run.path.write_text("".join(lines))
        with pytest.raises(ValueError, match=message):
            hardware.load_run(run.id)
        skipped = []
        assert hardware.list_runs(unreadable=skipped.append) == []
        assert len(skipped) == 1

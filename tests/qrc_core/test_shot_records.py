"""Records from files, and the records that the feedback reservoir samples."""

import io
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.lib import format as npy
from qiskit.quantum_info import Statevector

from qrc_core import Reservoir, Split, memory
from qrc_core.shot_records import read_record, read_target

BITS = np.random.default_rng(0).integers(2, size=(40, 5, 3))
TARGET = np.arange(40.0)


def saved(save, *arrays, **named):
    file = io.BytesIO()
    save(file, *arrays, **named)
    file.seek(0)
    return file


def test_npy_holds_a_record_alone(tmp_path):
    np.save(tmp_path / "shots.npy", BITS)
    record, target, _ = read_record(tmp_path / "shots.npy")
    np.testing.assert_array_equal(record, 1 - 2 * BITS)
    assert target is None
    np.testing.assert_array_equal(read_target(saved(np.save, TARGET[:, None])), TARGET)


@pytest.mark.parametrize(
    ("arrays", "name"),
    [
        ({"record": BITS, "other": BITS * 0, "target": TARGET, "inputs": -TARGET}, "target"),
        ({"shots": BITS, "y": TARGET, "seed": 3}, "y"),
    ],
)
def test_npz_arrays_are_found_by_name_or_by_shape(arrays, name):
    record, target, target_name = read_record(saved(np.savez_compressed, **arrays))
    np.testing.assert_array_equal(record, 1 - 2 * BITS)
    np.testing.assert_array_equal(target, TARGET)
    assert target_name == name


def test_one_of_several_arrays_is_never_guessed():
    assert read_record(saved(np.savez, BITS, TARGET, -TARGET)).target is None
    with pytest.raises(ValueError, match=r'named "record"; it holds \(40, 5, 3\), \(40, 5, 3\)'):
        read_record(saved(np.savez, BITS, BITS))
    with pytest.raises(ValueError, match='named "target"'):
        read_target(saved(np.savez, TARGET, -TARGET))


def test_nothing_is_unpickled(tmp_path):
    class LeavesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "unpickled"), "w")

    objects = np.full((1, 1, 1), LeavesAFile())
    for file in (saved(np.save, objects), saved(np.savez, record=BITS, target=objects)):
        with pytest.raises(ValueError, match="Python objects, which are never loaded"):
            read_record(file)
    with pytest.raises(ValueError, match=r"whole \.npy or \.npz"):
        read_record(io.BytesIO(pickle.dumps(LeavesAFile())))
    assert not (tmp_path / "unpickled").exists()


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
@pytest.mark.parametrize("kept", [0, 7, 40, -30])
def test_a_cut_file_is_refused(save, kept):
    with pytest.raises(ValueError, match=r"whole \.npy or \.npz"):
        read_record(io.BytesIO(saved(save, BITS).getvalue()[:kept]))


def test_a_huge_array_is_refused_from_its_header():
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**5, 10**5, 8)}
    with pytest.raises(ValueError, match=r"may take 2 GB; this one takes 640\.0 GB"):
        read_record(saved(npy.write_array_header_1_0, header))


@pytest.mark.parametrize("layers", [None, 3])
def test_sampled_records_have_the_statevectors_means_and_pair_correlations(layers):
    shots, inputs = 40_000, [0.2, 0.9, 0.5]
    reservoir = Reservoir(4, a_in=2, a_fb=1.5, shots=shots, layers=layers)
    record = reservoir.record(inputs).astype(float)
    signs = 1.0 - 2 * (np.arange(16)[:, None] >> np.arange(4) & 1)
    strongest = 0
    for cycle, angles in zip(record, reservoir.angles(inputs, record.mean(1)), strict=True):
        state = Statevector(reservoir.circuit().assign_parameters(angles))
        weighted = state.probabilities() * signs.T
        means, pairs = weighted.sum(1), weighted @ signs
        np.testing.assert_allclose(cycle.mean(0), means, atol=4 / shots**0.5)
        np.testing.assert_allclose(cycle.T @ cycle / shots, pairs, atol=4 / shots**0.5)
        # Groups are contiguous, so each stretch of shots must be a fair sample too.
        np.testing.assert_allclose(cycle[: shots // 4].mean(0), means, atol=8 / shots**0.5)
        strongest = max(strongest, np.abs(np.triu(pairs - np.outer(means, means), 1)).max())
    assert strongest > 20 / shots**0.5  # independent qubits would have failed


def test_at_10000_shots_sampling_and_the_gaussian_model_give_the_same_capacity():
    gaussian = Reservoir(8, a_in=1, a_fb=3, shots=10_000)
    sampled, split = replace(gaussian, noise="sampled"), Split(50, 600, 600)
    inputs = sampled.random_input(20)
    np.testing.assert_allclose(sampled.record(inputs).mean(1), sampled.run(inputs))
    real, modelled, exact = (
        memory(reservoir, 12, max_delay=10, split=split).capacity.values
        for reservoir in (sampled, gaussian, replace(gaussian, shots=None))
    )
    error = (real - modelled).std(ddof=1) / np.sqrt(len(real))
    assert abs((real - modelled).mean()) < 3 * error
    assert (exact - real).mean() > 15 * error  # the shots do cost something here

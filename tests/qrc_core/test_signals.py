import numpy as np
import pytest
from qiskit.quantum_info import SparsePauliOp, Statevector
from scipy.integrate import solve_ivp
from scipy.linalg import expm

from qrc_core import SIGNALS, signal, signals

ACCURATE = {"method": "DOP853", "rtol": 1e-12, "atol": 1e-12}


@pytest.mark.parametrize("name", SIGNALS)
def test_a_longer_signal_begins_with_the_shorter(name):
    long = signal(name, 1500)
    assert long.shape == (1500,) and long.std() > 0.05
    assert np.array_equal(signal(name, 7), long[:7])


def test_cosine_has_the_papers_frequency():
    assert np.allclose(signal("cosine", 300), np.cos(np.pi / 25 * np.arange(300)), 0, 1e-13)


def test_mackey_glass_agrees_with_the_method_of_steps():
    past, x, expected = (lambda t: [1.2]), 1.2, []
    for start in range(0, 8 * 17, 17):

        def slope(t, y, past=past):
            delayed = past(t - 17)[0]
            return 0.2 * delayed / (1 + delayed**10) - 0.1 * y

        past = solve_ivp(slope, (start, start + 17), [x], dense_output=True, **ACCURATE).sol
        expected += list(past(np.arange(start, start + 17))[0])
        x = past(start + 17)[0]
    assert np.allclose(signals.mackey_glass(len(expected)), expected, 0, 1e-7)
    assert np.array_equal(signal("mackey-glass", 9), signals.mackey_glass(1009)[1000:])


def test_lorenz_agrees_with_an_adaptive_integrator():
    def slope(_, v):
        return [10 * (v[1] - v[0]), v[0] * (28 - v[2]) - v[1], v[0] * v[1] - 8 / 3 * v[2]]

    times = 0.02 * np.arange(250)
    expected = solve_ivp(slope, (0, 5), [1, 1, 1], t_eval=times, **ACCURATE).y[0]
    assert np.allclose(signals.lorenz_x(250), expected, 0, 1e-6)


@pytest.mark.parametrize(
    ("name", "h_x", "h_z"), [("ising-integrable", 1.0, 0.0), ("ising-nonintegrable", 1.05, -0.5)]
)
def test_ising_chains_agree_with_qiskit(name, h_x, h_z):
    terms = [("ZZ", [i, i + 1], -1) for i in range(4)]
    terms += [(pauli, [i], field) for pauli, field in (("X", h_x), ("Z", h_z)) for i in range(5)]
    hamiltonian = SparsePauliOp.from_sparse_list(terms, 5).to_matrix()
    values = signal(name, 4001)
    for k in (0, 1, 37, 600, 4000):
        state = Statevector(expm(-0.05j * k * hamiltonian)[:, 0].copy())
        assert values[k] == pytest.approx(
            state.expectation_value(SparsePauliOp("IIZII")), abs=1e-10
        )


def test_narma10_is_the_textbook_recursion_but_never_diverges():
    u = np.random.default_rng(75).uniform(0, 0.5, 4500)
    textbook = [0.0] * 10
    while textbook[-1] < 100:
        t, y = len(textbook) - 1, textbook[-1]
        textbook.append(0.3 * y + 0.05 * y * sum(textbook[-10:]) + 1.5 * u[t - 9] * u[t] + 0.1)
    alike = int(np.argmax(np.array(textbook) > 1))
    assert alike > 100
    assert np.allclose(signals.narma10(u)[:alike], textbook[:alike], 0, 1e-12)
    assert signals.narma10(u).max() <= 1 and signal("narma10", 300_000).max() <= 1


@pytest.mark.parametrize(
    ("name", "length", "message"), [("sine", 5, "one of 'cosine'"), ("cosine", 0, "length")]
)
def test_bad_requests_are_named(name, length, message):
    with pytest.raises(ValueError, match=message):
        signal(name, length)

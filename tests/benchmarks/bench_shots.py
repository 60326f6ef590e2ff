"""Time and memory of compare_readouts, beside scikit-learn's Ridge on the expanded rows.

Run from the repository's root: python -m tests.benchmarks.bench_shots
"""

import resource
import sys
import time
from functools import partial

import numpy as np

from qrc_core import Reservoir, compare_readouts, signal
from qrc_core.resources import one_blas_thread
from qrc_core.shot_studies import next_value_task

LEAK, LAGS, RIDGE = 0.2, 10, 10.0


def sampled(cycles, shots, n_qubits):
    inputs, target = next_value_task(signal("mackey-glass", cycles + 1), cycles)
    return Reservoir(n_qubits, a_in=1, a_fb=2, shots=shots, layers=3).record(inputs), target


def timed(work):
    start = time.process_time()
    result = work()
    return result, time.process_time() - start


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def against_scikit_learn(cycles, shots, n_qubits):
    from tests.qrc_core import expanded_rows as plain

    record, target = sampled(cycles, shots, n_qubits)
    ours, our_time = timed(partial(compare_readouts, record, target, LEAK, LAGS, RIDGE))
    features = plain.shot_features(record, LEAK, LAGS)
    averages, fitting, theirs = features.mean(axis=1), 0, []
    for size in ours.k.values:
        rows = plain.group_means(features, size)
        errors, seconds = timed(partial(plain.errors, rows, averages, target, RIDGE))
        fitting += seconds
        theirs.append(errors[1])
    print(
        f"{cycles:>6,} × {shots:>7,} × {n_qubits:>2}: ours {our_time:.3f} s, scikit-learn "
        f"{fitting:.2f} s, {fitting / our_time:.0f} times as long; NRMSE differs by "
        f"{np.abs(ours.curve.values - theirs).max():.0e}"
    )


def main():
    compare_readouts(*sampled(60, 4, 4))  # load the kernels
    print("cycles × shots × qubits, 10 lags, CPU time on one thread")
    print("All five methods with the ridge validated; the peak is the whole process's so far:")
    for shape in (
        (4500, 1000, 8),
        (333, 18, 8),
        (4500, 997, 12),
        (100, 100_000, 4),
        (50_000, 10, 8),
    ):
        _, seconds = timed(partial(compare_readouts, *sampled(*shape)))
        print(
            f"{shape[0]:>6,} × {shape[1]:>7,} × {shape[2]:>2}: {seconds:.3f} s, "
            f"peak {peak_megabytes():,.0f} MB"
        )
    print("Ridge 10. scikit-learn's time is for scaling and fitting only, not for forming rows:")
    for shape in ((333, 18, 8), (4500, 100, 8), (1000, 1000, 8)):
        against_scikit_learn(*shape)


if __name__ == "__main__":
    with one_blas_thread():
        main()

"""Seconds a cycle of a rehearsal, ideal and with Fez's noise, at 1,024 shots.

python -m tests.benchmarks.bench_hardware
"""

import os
import tempfile
import time
from dataclasses import replace

import numpy as np

from qrc_core import hardware


def seconds_a_job(experiment, backend):
    ends = []
    run = hardware.plan(experiment, backend).accept()
    hardware.drive(run, progress=lambda _: ends.append(time.perf_counter()))
    first, *later = np.diff(ends[:-1])  # the first includes building the noise model
    return np.median(later or first)


def main():
    print("qubits  layers  ideal    fake_fez")
    for n_qubits, layers in ((4, 3), (6, 3), (8, 3), (8, 7), (10, 3), (11, 3), (12, 3)):
        reservoir = replace(hardware.PRESET, n_qubits=n_qubits, layers=layers)
        experiment = hardware.FeedbackLoop.of(reservoir, 10 if n_qubits < 10 else 2)
        ideal, noisy = (seconds_a_job(experiment, name) for name in ("aer", "fake_fez"))
        print(f"{n_qubits:<7} {layers:<7} {ideal:<8.3f} {noisy:.3f}", flush=True)
    single = seconds_a_job(hardware.SingleJob.of(), "fake_fez")
    print(f"The split-ensemble paper's single job on fake_fez: {single:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["QRC_HOME"] = home
        main()

"""Our trajectories beside other simulators', on one core, in one run.

python -m tests.benchmarks.bench_simulators [WORD]   # only the cases whose name has WORD
"""

import os
import subprocess
import sys
import time
from dataclasses import replace

ALL_CORES = os.sched_getaffinity(0)
os.sched_setaffinity(0, {min(ALL_CORES)})  # before any library counts the cores

import numpy as np  # noqa: E402

import qrc_core as qrc  # noqa: E402
from qrc_core.simulation import Simulation  # noqa: E402
from qrc_core.stability import feedback_span  # noqa: E402
from tests.benchmarks.peers import PEERS  # noqa: E402

POINTS = 48
SECONDS = 0.4  # for each timed run
PAPER_SIZED = """
import resource, time, numpy as np, qrc_core as qrc
start = time.perf_counter()
qrc.memory(qrc.Reservoir(), 128, over={"a_fb": np.linspace(0, 12, 48)})
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
print(f"128 realizations × 48 values: {time.perf_counter() - start:.0f} s, {peak:.0f} MB")
"""


def cases():
    base = qrc.Reservoir()

    def scan(reservoir):
        values = np.linspace(0, feedback_span(reservoir.n_qubits), POINTS)
        return [replace(reservoir, a_fb=value) for value in values]

    yield "N = 8, stable", [base]
    yield "N = 8, stable, a_in = 1", [replace(base, a_in=1)]
    yield "N = 8, chaotic", [replace(base, a_fb=12)]
    yield "N = 8, a_fb scan", scan(base)
    yield "a_in scan", [replace(base, a_in=value) for value in np.geomspace(1e-3, 3, POINTS)]
    variants = {f"N = {n}": replace(base, n_qubits=n, a_fb=1) for n in (4, 6, 10, 12)}
    variants["7 layers"] = replace(base, layers=7, a_fb=1)
    variants["delays 1, 15"] = replace(base, delays=(1, 15))
    variants["Gaussian noise"] = replace(base, a_in=1, shots=1000)
    variants["sampled shots"] = replace(base, a_in=1, shots=1000, noise="sampled")
    for name, reservoir in variants.items():
        yield name, [reservoir]
        yield f"{name}, a_fb scan", scan(reservoir)


def microseconds(run, reservoirs):
    """CPU time for one cycle of one trajectory: the best of three runs of about SECONDS."""

    def seconds(cycles, repeats):
        inputs, times = reservoirs[0].random_input(cycles), []
        for _ in range(repeats + 1):  # JAX compiles for each length
            start = time.process_time()
            run(inputs)
            times.append(time.process_time() - start)
        return min(times[1:])

    cycles = int(np.clip(SECONDS / (seconds(4, 1) / 4), 4, 4500))
    return seconds(cycles, 3) / cycles / len(reservoirs) * 1e6


def check_agreement(name, ours, theirs, reservoirs):
    """Four cycles, before chaos has magnified round-off. Sampled runs agree only in the mean."""
    inputs = reservoirs[0].random_input(4)
    first = reservoirs[0]
    cycles, tolerance = (1, 6 * np.sqrt(2 / first.shots)) if first.is_sampled else (4, 1e-11)
    difference = np.abs(ours(inputs) - theirs(inputs))[:, :cycles].max()
    assert difference < tolerance, f"{name} differs by {difference}"


def compare(name, reservoirs):
    def ours(inputs):
        return Simulation(reservoirs, 0).advance(inputs)

    times = {}
    for peer, build in PEERS.items():
        if peer in ("Aer", "Lightning") and name != "N = 8, stable":
            continue  # far behind the other two
        # Only JAX batches, so two trajectories tell the others' cost for a whole scan.
        part = reservoirs if peer == "JAX" else reservoirs[1:3] or reservoirs
        run = build(part)
        check_agreement(peer, lambda s, part=part: Simulation(part, 0).advance(s), run, part)
        times[peer] = microseconds(run, part)
    own, fastest = microseconds(ours, reservoirs), min(times.values())
    peers = ", ".join(f"{peer} {value:,.1f}" for peer, value in times.items())
    print(f"| {name} | {own:,.2f} | {peers} | {fastest / own:.1f}× |", flush=True)
    if name == "N = 8, a_fb scan":
        over = {"a_fb": [reservoir.a_fb for reservoir in reservoirs]}
        whole = min(cpu_seconds(lambda: qrc.memory(reservoirs[0], 1, over=over)) for _ in range(4))
        own = whole / POINTS / qrc.Split().cycles * 1e6
        print(f"| the same, as `memory` with readout | {own:.2f} | | {fastest / own:.1f}× |")


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


if __name__ == "__main__":
    word = " ".join(sys.argv[1:])
    print("| Case | Ours (µs a cycle) | Peers (µs a cycle) | Ratio |\n|---|---|---|---|")
    for name, reservoirs in cases():
        if word in name:
            compare(name, reservoirs)
    if not word:
        os.sched_setaffinity(0, ALL_CORES)
        subprocess.run([sys.executable, "-c", PAPER_SIZED], check=True)

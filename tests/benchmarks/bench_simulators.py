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
SECONDS, ROUNDS = 0.25, 7
PAPER_SIZED = """
import re, time, numpy as np, qrc_core as qrc
start = time.perf_counter()
qrc.memory(qrc.Reservoir(), 128, over={"a_fb": np.linspace(0, 12, 48)})
peak = int(re.search(r"VmHWM:(.*)kB", open("/proc/self/status").read())[1]) / 1e3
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


def stopwatch(work, steps):
    """A function that gives the CPU time of one of the steps of ``work``, in µs."""

    def measure():
        start = time.process_time()
        work()
        return (time.process_time() - start) / steps * 1e6

    work()  # JAX compiles for each length
    return measure


def timer(run, reservoirs):
    """The same for one cycle of one trajectory, in a run of about SECONDS."""

    def of_length(cycles):
        inputs = reservoirs[0].random_input(cycles)
        return stopwatch(lambda: run(inputs), cycles * len(reservoirs))

    return of_length(int(np.clip(SECONDS * 1e6 / of_length(4)() / len(reservoirs), 4, 4500)))


def check_agreement(name, ours, theirs, reservoirs):
    """Four cycles, before chaos has magnified round-off. Sampled runs agree only in the mean."""
    inputs = reservoirs[0].random_input(4)
    first = reservoirs[0]
    cycles, tolerance = (1, 6 * np.sqrt(2 / first.shots)) if first.is_sampled else (4, 1e-11)
    difference = np.abs(ours(inputs) - theirs(inputs))[:, :cycles].max()
    assert difference < tolerance, f"{name} differs by {difference}"


def ours(reservoirs):
    return lambda inputs: Simulation(reservoirs, 0).advance(inputs)


def compare(name, reservoirs):
    own, peers = {name: timer(ours(reservoirs), reservoirs)}, {}
    if name == "N = 8, a_fb scan":
        over = {"a_fb": [reservoir.a_fb for reservoir in reservoirs]}
        own["the same as `memory`, readout included"] = stopwatch(
            lambda: qrc.memory(reservoirs[0], 1, over=over), POINTS * qrc.Split().cycles
        )
    for peer, build in PEERS.items():
        if peer in ("Aer", "Lightning") and name != "N = 8, stable":
            continue  # far behind the other two
        # Only JAX batches, so two trajectories tell the others' cost for a whole scan.
        part = reservoirs if peer == "JAX" else reservoirs[1:3] or reservoirs
        run = build(part)
        check_agreement(peer, ours(part), run, part)
        peers[peer] = timer(run, part)
    # In turns, so that a slow spell of the machine hits all alike.
    rounds = [{key: measure() for key, measure in (own | peers).items()} for _ in range(ROUNDS)]
    best = {key: min(times[key] for times in rounds) for key in rounds[0]}
    listed = ", ".join(f"{peer} {best[peer]:,.1f}" for peer in peers)
    for label in own:
        ratio = min(best[peer] for peer in peers) / best[label]
        print(f"| {label} | {best[label]:,.2f} | {listed} | {ratio:.1f}× |", flush=True)


if __name__ == "__main__":
    word = " ".join(sys.argv[1:])
    print("| Case | Ours (µs a cycle) | Peers (µs a cycle) | Ratio |\n|---|---|---|---|")
    for name, reservoirs in cases():
        if word in name:
            compare(name, reservoirs)
    if not word:
        os.sched_setaffinity(0, ALL_CORES)
        subprocess.run([sys.executable, "-c", PAPER_SIZED], check=True)

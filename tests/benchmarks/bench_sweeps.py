"""How sweeps scale: phases against memory, two cores against one, and ten times the grid.

Run it on a quiet machine with at least two cores. Each figure comes from a fresh process, after
a warm-up call that loads the kernels. Times are wall-clock, the best of ``--repeats`` turns.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import psutil

REALIZATIONS = 8
FEEDBACK = np.linspace(0, 12, 48)


def measure(task, inputs, cores):
    """Seconds, and the peak of resident memory above the start, for 48 × ``inputs`` points."""
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:cores])
    import qrc_core as qrc
    from qrc_core.resumable import SweepRequest, sweep_to_file

    def run(over, realizations, seed):
        reservoir = qrc.Reservoir(seed=seed)
        if task != "file":
            return getattr(qrc, task)(reservoir, realizations, over=over)
        with tempfile.TemporaryDirectory() as folder:
            request = SweepRequest(reservoir, over, realizations)
            return sweep_to_file(request, Path(folder, "sweep.nc")).data

    run({"a_fb": [1, 12]}, 2, seed=1)
    process, finished = psutil.Process(), threading.Event()
    resident = [process.memory_info().rss]

    def watch():
        while not finished.wait(0.02):
            resident.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    result = run(
        {"a_in": np.geomspace(0.001, 0.01, inputs), "a_fb": FEEDBACK}, REALIZATIONS, seed=0
    )
    seconds = time.perf_counter() - start
    finished.set()
    return seconds, (max(resident) - resident[0]) / 1e6, result.nbytes / 1e6


def in_own_process(case):
    return json.loads(
        subprocess.check_output([sys.executable, __file__, "--case", json.dumps(case)])
    )


def best(case, runs):
    seconds, peak, result = min(runs)
    task, inputs, cores = case
    print(
        f"{task:7} {48 * inputs:4} points, {cores} core(s): {seconds:6.2f} s, "
        f"{peak:4.0f} MB above the start, result {result:.1f} MB",
        flush=True,
    )
    return seconds, peak - result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--case", type=json.loads, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.case:
        print(json.dumps(measure(*arguments.case)))
        return
    print(f"N = 8, {REALIZATIONS} realizations; 'file' is both analyses as qrc sweep runs them")
    one_core, summary = {}, []
    for task in ("memory", "phases", "file"):
        cases = [(task, 1, 1), (task, 1, 2), (task, 10, 2)]
        turns = [list(map(in_own_process, cases)) for _ in range(arguments.repeats)]
        (one_core[task], _), (small, small_memory), (large, large_memory) = map(
            best, cases, zip(*turns, strict=True)
        )
        summary += [
            f"{task}: two cores give {one_core[task] / small:.2f}× one (target: at least 1.8)",
            f"{task}: ten times the grid takes {large / small:.2f}× the time (at most 11), and "
            f"working memory goes from {small_memory:.0f} to {large_memory:.0f} MB",
        ]
    summary.append(
        f"phases costs {one_core['phases'] / one_core['memory']:.2f}× memory (at most 1)"
    )
    print("", *summary, sep="\n")


if __name__ == "__main__":
    main()

"""Forecasting: the ESN against ReservoirPy, the cost of length, and a million values from a file.

python -m tests.benchmarks.bench_forecast [--quick]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import qrc_core as qrc
from qrc_core import esn
from qrc_core.resources import one_blas_thread
from qrc_core.training import PUBLISHED_RIDGE

HORIZONS = np.arange(21)
SPLIT = qrc.Split()


def cpu_seconds(work, repeats=3):
    """The best of a few runs, and the result."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return min(times), result


def noisy_series(length):
    return qrc.signal("mackey-glass", length) + np.random.default_rng(0).normal(0, 0.01, length)


def reservoirpy_search(series, nodes):
    """The search of esn-N-published: same weights, grid, rows, ridge and choice by horizon.

    ReservoirPy runs the states and its Ridge fits them, with the bias as a penalized feature.
    """
    from reservoirpy.nodes import Reservoir, Ridge

    known = series[: SPLIT.test_start]
    scaled = (series - known.min()) / np.ptp(known)
    targets = scaled[np.arange(SPLIT.cycles)[:, None] + HORIZONS]
    rows = np.arange(SPLIT.warmup, SPLIT.test_start - HORIZONS[-1])
    early, late = np.split(rows, [3 * len(rows) // 4])
    w_in, w = esn.draw_weights(nodes, 0, 0)

    def features(network, inputs):
        return np.column_stack([network.run(inputs[:, None]), np.ones(len(inputs))])

    def fit(states, chosen):
        return Ridge(PUBLISHED_RIDGE, fit_bias=False).fit(states[chosen], targets[chosen])

    candidates, errors = [], []
    for radius, leak in esn.GRID:
        network = Reservoir(W=radius * w, Win=w_in[:, None], bias=np.zeros(nodes), lr=leak)
        states = features(network, scaled[: SPLIT.test_start])
        errors.append(np.square(fit(states, early).run(states[late]) - targets[late]).sum(axis=0))
        candidates.append((network, states))
    winners, nmse, truth = np.argmin(errors, axis=0), np.empty(21), targets[SPLIT.test_start :]
    for winner in np.unique(winners):
        network, states = candidates[winner]
        predicted = fit(states, rows).run(
            features(network, scaled[SPLIT.test_start : SPLIT.cycles])
        )
        own = np.square(predicted - truth).sum(axis=0) / np.square(truth).sum(axis=0)
        nmse[winners == winner] = own[winners == winner]
    return nmse


def against_reservoirpy():
    print("One ESN's search (20 grid points, 21 horizons, 4,500 cycles), CPU time on one core")
    series = noisy_series(4520)
    for nodes in (8, 50, 100):

        def ours(model):
            return qrc.forecast(qrc.Reservoir(), series, HORIZONS, 1, models=[model]).nmse.values

        own, nmse = cpu_seconds(lambda n=nodes: ours(f"esn-{n}-published"))
        with_ridges, _ = cpu_seconds(lambda n=nodes: ours(f"esn-{n}"))
        with one_blas_thread():
            peer, expected = cpu_seconds(lambda n=nodes: reservoirpy_search(series, n))
        np.testing.assert_allclose(nmse.ravel(), expected, rtol=1e-3)
        print(
            f"  {nodes:3} nodes: {own * 1e3:4.0f} ms against ReservoirPy's {peer * 1e3:5.0f} ms, "
            f"{peer / own:4.1f}×; with 16 ridges as well, {with_ridges * 1e3:.0f} ms"
        )


def against_length(lengths):
    print("All nine models, one realization, CPU time")
    before = None
    for length in lengths:
        series = noisy_series(length)
        seconds, _ = cpu_seconds(
            lambda s=series: qrc.forecast(qrc.Reservoir(), s, realizations=1),
            3 if length <= 10_000 else 1,
        )
        ratio = f", {seconds / before:.1f}× the last" if before else ""
        print(f"  {length:9,} values: {seconds:6.2f} s{ratio}")
        before = seconds


def from_a_file(length):
    with tempfile.TemporaryDirectory() as folder:
        path, output = Path(folder) / "series.csv", Path(folder) / "verdict.json"
        dates = pd.date_range("2020", periods=length, freq="min", name="time")
        pd.Series(noisy_series(length).round(5), dates, name="x").to_csv(path)
        seconds, _ = cpu_seconds(lambda: qrc.read_series(path), 1)
        print(
            f"Reading {length:,} dated values ({path.stat().st_size / 1e6:.0f} MB): {seconds:.1f} s"
        )
        command = [sys.executable, "-c", "from dashboard.cli import main; main()", "forecast"]
        start, peak = time.perf_counter(), 0
        with output.open("w") as file:
            process = psutil.Popen(
                [*command, path, "--json"], stdout=file, stderr=subprocess.DEVNULL
            )
            while process.poll() is None:
                peak = max(peak, process.memory_info().rss)
                time.sleep(0.05)
        result = json.loads(output.read_text())
    print(
        f"qrc forecast on them, {result['realizations']} realizations: "
        f"{time.perf_counter() - start:.0f} s on the clock, at most {peak / 1e6:.0f} MB"
    )


if __name__ == "__main__":
    longest = 100_000 if "--quick" in sys.argv else 1_000_000
    against_reservoirpy()
    against_length([length for length in (10_000, 100_000, 1_000_000) if length <= longest])
    from_a_file(longest)

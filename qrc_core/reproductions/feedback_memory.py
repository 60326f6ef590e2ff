"""Short-term memory in Kobayashi et al.: against feedback, a second delay, and shots."""

from functools import partial

import numpy as np
import xarray as xr

from qrc_core.capacity import memory
from qrc_core.grid import Over
from qrc_core.reproductions.experiment import (
    KOBAYASHI,
    Claim,
    Effort,
    Experiment,
    Verdict,
    listed,
    mean,
)
from qrc_core.reservoir import Reservoir
from qrc_core.stability import edge_of_stability, phase_shares, phases

FEEDBACK = sorted([*np.arange(0, 12.1, 0.5), *np.arange(0.25, 1, 0.5), *np.arange(3.25, 5.5, 0.5)])
ECHO_DELAY = 15
SHOTS_GRID: Over = {
    "a_in": [0.001, 0.01, 0.1, 1],
    "a_fb": range(1, 10),
    "shots": [*(10**power for power in range(2, 13)), None],
}


def memory_and_phases(over: Over, effort: Effort) -> xr.Dataset:
    recall = memory(Reservoir(), over=over, **effort.part(0, 2).options)
    dynamics = phases(Reservoir(), over=over, **effort.part(1, 2).options)
    return recall.assign(lyapunov=dynamics.lyapunov, phase=dynamics.phase)


def _recalls_four_cycles(data: xr.Dataset) -> Verdict:
    r2 = mean(data.r2).sel(a_fb=2).values
    return r2[:5].min() >= 0.9, f"R² at d = 0 … 6: {listed(r2[:7])}"


def _trades_recent_for_old(data: xr.Dataset) -> Verdict:
    weak, strong = mean(data.r2).sel(a_fb=[2, 4]).values
    holds = strong[:5].sum() < weak[:5].sum() and (strong[5:11] > weak[5:11]).all()
    return holds, f"R² at d = 0 … 8: {listed(strong[:9])}"


def _too_much_feedback_forgets(data: xr.Dataset) -> Verdict:
    at_4, at_6, at_8 = mean(data.r2).sel(a_fb=[4, 6, 8]).values
    holds = (at_6[:6] < at_4[:6]).all() and at_8.max() < 0.1
    return holds, f"largest R²: {at_6.max():.2f} at a_fb = 6, {at_8.max():.2f} at 8"


def _peaks_then_collapses(data: xr.Dataset) -> Verdict:
    capacity = mean(data.capacity)
    best, peak = float(capacity.idxmax()), float(capacity.max())
    late = capacity.sel(a_fb=slice(8, None)).values
    return (
        3 <= best <= 5 and late.max() < peak / 10,
        f"peak {peak:.2f} at a_fb = {best:g}; {late[0]:.2f} at 8, {late[-1]:.2f} at 12",
    )


def _three_phases(data: xr.Dataset) -> Verdict:
    stable, oscillating, chaotic = (
        phase_shares(data).sel(kind=kind) for kind in ("stable", "oscillating", "chaotic")
    )
    between = oscillating.sel(a_fb=slice(4, 8))
    holds = (
        stable.sel(a_fb=slice(4)).min() >= 0.75
        and between.max() >= 0.25
        and chaotic.sel(a_fb=slice(8, None)).min() >= 0.75
    )
    return holds, (
        f"{stable.sel(a_fb=4):.0%} stable at 4, {between.max():.0%} oscillating at "
        f"{between.idxmax():g}, {chaotic.sel(a_fb=8):.0%} chaotic at 8"
    )


def _peaks_at_the_edge(data: xr.Dataset) -> Verdict:
    best = float(mean(data.capacity).idxmax())
    stable = phase_shares(data).sel(kind="stable")
    onset = float(data.a_fb.where(stable < 0.9).min())
    chaos = float(data.a_fb.where(mean(data.lyapunov) > 0).min())
    return abs(onset - best) <= 0.5, (
        f"peak at a_fb = {best:g}; a tenth are unstable at {onset:g}, half at "
        f"{edge_of_stability(data):.1f}; the mean exponent is positive from {chaos:g}"
    )


def _second_layer(effort: Effort) -> xr.Dataset:
    return memory(Reservoir(a_fb=2, delays=(1, ECHO_DELAY)), **effort.options)


def _memory_returns(data: xr.Dataset) -> Verdict:
    before, at = mean(data.r2).values[[ECHO_DELAY - 1, ECHO_DELAY]]
    median = data.r2.sel(delay=ECHO_DELAY).median()
    return (
        before < 0.05 and abs(at - 0.95) <= 0.05,
        f"R² = {before:.2f} at d = 14 and {at:.2f} at 15 (median {median:.2f})",
    )


def _echoes(data: xr.Dataset) -> Verdict:
    r2, echoes = mean(data.r2).values, ECHO_DELAY * np.arange(2, 5)
    peaks, before = r2[echoes[:, None] + np.arange(5)].max(axis=1), r2[echoes - 1]
    holds = (peaks > 3 * np.maximum(before, data.attrs["chance"])).all()
    return holds, f"peaks of {listed(peaks, '.3f')}, after {listed(before, '.3f')}"


def _against_shots(effort: Effort) -> xr.Dataset:
    return memory(Reservoir(), over=SHOTS_GRID, **effort.options).drop_dims("delay")


def _best_capacity(data: xr.Dataset) -> xr.DataArray:
    return mean(data.capacity).max("a_fb")


def _weak_input_drowns(data: xr.Dataset) -> Verdict:
    best = _best_capacity(data).sel(a_in=0.001)
    drowned, exact = best.sel(shots=slice(1e8)).max(), best.sel(shots=np.inf)
    return drowned < exact / 10, f"at most {drowned:.2f}, against {exact:.2f} exact"


def _stronger_input_needs_fewer(data: xr.Dataset) -> Verdict:
    needed = data.shots.where(_best_capacity(data) > 1).min("shots").values
    return (np.diff(needed) < 0).all(), f"{listed(needed, '.0e')} shots at a_in = 0.001 … 1"


def _strong_input_converges(data: xr.Dataset) -> Verdict:
    noisy, exact = _best_capacity(data).sel(a_in=1, shots=[1e5, np.inf]).values
    return noisy >= 0.8 * exact, f"{noisy:.2f} against {exact:.2f} exact ({noisy / exact:.0%})"


def _feedback_resists_noise(data: xr.Dataset) -> Verdict:
    capacity = mean(data.capacity).sel(a_in=0.01, a_fb=[1, 4])
    weak, strong = (capacity.sel(shots=1e10) / capacity.sel(shots=np.inf)).values
    return strong > weak, f"{weak:.0%} at a_fb = 1, {strong:.0%} at 4"


EXPERIMENTS = (
    Experiment(
        "3",
        KOBAYASHI,
        "Short-term memory against feedback strength",
        partial(memory_and_phases, {"a_fb": FEEDBACK}),
        (
            Claim(
                "3a",
                "At a_fb = 2, R² is close to 1 up to d = 4.",
                "mean R² is at least 0.9 there",
                _recalls_four_cycles,
            ),
            Claim(
                "3a",
                "At a_fb = 4, R² is lower up to d = 4 and has a longer tail.",
                "against a_fb = 2, a lower sum up to d = 4 and higher R² at each of d = 5 … 10",
                _trades_recent_for_old,
            ),
            Claim(
                "3a",
                "R² falls at a_fb = 6, and is near 0 for every d at 8.",
                "at 6, below that at 4 up to d = 5; at 8, below 0.1",
                _too_much_feedback_forgets,
            ),
            Claim(
                "3b",
                "The capacity peaks near a_fb = 4 and collapses from 8.",
                "the peak lies from 3 to 5; less than a tenth of it is left from 8",
                _peaks_then_collapses,
            ),
            Claim(
                "3b",
                "There are three phases, with boundaries near a_fb = 4 and 8.",
                "at least 75% stable up to 4, 25% oscillating in between, and 75% chaotic from 8",
                _three_phases,
            ),
            Claim(
                "3b",
                "Memory is best where instability sets in.",
                "the peak is within 0.5 of the first a_fb at which over a tenth are not stable",
                _peaks_at_the_edge,
            ),
        ),
        note="The paper names its phases from trajectories; here each realization's is measured.",
    ),
    Experiment(
        "8",
        KOBAYASHI,
        "A second feedback layer, delayed by 15 cycles",
        _second_layer,
        (
            Claim(
                "8b",
                "R² is near 0 at d = 14 and about 0.95 at d = 15.",
                "below 0.05, and within 0.05 of 0.95",
                _memory_returns,
            ),
            Claim(
                "8b",
                "Further peaks follow around d = 30, 45 and 60.",
                "within 4 delays of each, R² reaches 3 times both chance and its value just before",
                _echoes,
            ),
        ),
    ),
    Experiment(
        "9",
        KOBAYASHI,
        "Capacity against the number of measurements",
        _against_shots,
        (
            Claim(
                "9a",
                "At a_in = 0.001 there is almost no memory up to 1e8 shots.",
                "the best capacity over a_fb stays below a tenth of the exact one",
                _weak_input_drowns,
            ),
            Claim(
                "9a–d",
                "A larger a_in needs fewer shots.",
                "the fewest shots that give a capacity above 1 fall with each step in a_in",
                _stronger_input_needs_fewer,
            ),
            Claim(
                "9b",
                "Strong feedback loses less of its capacity to shot noise than weak feedback.",
                "at a_in = 0.01 and 1e10 shots, a_fb = 4 keeps a larger share than a_fb = 1",
                _feedback_resists_noise,
            ),
            Claim(
                "9d",
                "At a_in = 1 the capacity converges to the exact one around 1e5 shots.",
                "the best capacity over a_fb reaches 80% of the exact one",
                _strong_input_converges,
            ),
        ),
        note="Shot noise is Gaussian, as in Appendix C. The grid of shots and a_fb is ours.",
        quick_realizations=2,
    ),
)

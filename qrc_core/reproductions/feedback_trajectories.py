"""Measurement trajectories in Kobayashi et al.: one typical realization, judged on them all."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import xarray as xr

from qrc_core.checks import Floats
from qrc_core.forecasting import forecast_inputs
from qrc_core.grid import Grid
from qrc_core.reproductions.experiment import KOBAYASHI, Claim, Effort, Experiment, Verdict, listed
from qrc_core.reproductions.feedback_memory import memory_and_phases
from qrc_core.reservoir import Reservoir
from qrc_core.simulation import Simulation
from qrc_core.split import Split
from qrc_core.stability import PHASES, phase_shares
from qrc_core.sweep import Results, sweep

PAPER_SIGNALS = ("cosine", "mackey-glass", "ising-integrable", "ising-nonintegrable")
SHOWN_FEEDBACK = (3.0, 6.0, 12.0)  # one for each of PHASES
OVER_ROTATION = 8.0
COSINE_PERIOD = 50
SPLIT = Split()
SHOWN_CYCLES = np.arange(SPLIT.test_start, SPLIT.test_start + 500)


def scaled_signal(name: str) -> Floats:
    """A signal as a forecast feeds it to the reservoir."""
    return forecast_inputs(name, [0])


@dataclass(frozen=True)
class _LargestAngle:
    cycles: int = SPLIT.cycles

    def __call__(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        inputs = reservoirs[0].random_input(self.cycles, realization)
        z = Simulation(reservoirs, realization).advance(inputs)[:, SPLIT.warmup :]
        return [
            {"largest_angle": np.abs(one.a_fb * own).max()}
            for one, own in zip(reservoirs, z, strict=True)
        ]


def _with_trajectories(data: xr.Dataset, dim: str, z: list[Floats], shown: int) -> xr.Dataset:
    return (
        data.assign(z=((dim, "cycle", "qubit"), np.array(z)[:, SHOWN_CYCLES]))
        .assign_coords(cycle=SHOWN_CYCLES, qubit=np.arange(z[0].shape[1]))
        .assign_attrs(shown_realization=shown)
    )


def _in_each_phase(effort: Effort) -> xr.Dataset:
    over = {"a_fb": sorted([*SHOWN_FEEDBACK, OVER_ROTATION])}
    data = memory_and_phases(over, effort.part(0, 2)).drop_dims("delay")
    data["largest_angle"] = sweep(
        _LargestAngle(),
        Grid.over(Reservoir(), over),
        variables={"largest_angle": ()},
        coords={},
        attrs={},
        **effort.part(1, 2).options,
    ).largest_angle
    found = data.phase.sel(a_fb=list(SHOWN_FEEDBACK)).values.T
    shown = int((found == np.array(PHASES)).sum(axis=1).argmax())
    inputs = Reservoir().random_input(SHOWN_CYCLES[-1] + 1, shown)
    z = [Reservoir(a_fb=a_fb).run(inputs, realization=shown) for a_fb in over["a_fb"]]
    return _with_trajectories(data, "a_fb", z, shown)


def _share_claim(panel: str, statement: str, a_fb: float, phase: str, least: float) -> Claim:
    def judge(data: xr.Dataset) -> Verdict:
        shares = phase_shares(data).sel(a_fb=a_fb)
        parts = (f"{shares.sel(kind=kind):.0%} {kind}" for kind in PHASES)
        return shares.sel(kind=phase) >= least, ", ".join(parts)

    return Claim(panel, statement, f"at least {least:.0%} of realizations are {phase}", judge)


def _limit_cycles_forget(data: xr.Dataset) -> Verdict:
    at_6 = data[["capacity", "phase"]].sel(a_fb=6)
    medians = at_6.to_pandas().groupby("phase").capacity.median()
    stable, oscillating = medians.reindex(PHASES[:2])
    if np.isnan(stable + oscillating):
        return False, "too few realizations to show both phases"
    return oscillating < stable / 10, f"{oscillating:.2f} if oscillating, {stable:.2f} if stable"


def _angles_pass_a_turn(data: xr.Dataset) -> Verdict:
    angles = data.largest_angle.sel(a_fb=OVER_ROTATION)
    return angles.median() > 2 * np.pi, (
        f"largest angle {angles.median():.2f} rad in the median realization, "
        f"{angles.max():.2f} in any"
    )


@dataclass(frozen=True)
class _Shape:
    """How thin the trajectory is in each plane, and how far it is from an ellipse."""

    inputs: Floats
    cycles: int = SPLIT.cycles

    def __call__(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        z = Simulation(reservoirs, realization).advance(self.inputs)[0, SPLIT.test_start :]
        z = z - z.mean(axis=0)
        planes = (z / z.std(axis=0)).reshape(len(z), -1, 2)  # as seen, with each axis to its scale
        axes = np.linalg.svd(planes.swapaxes(0, 1), compute_uv=False)
        power = np.square(np.abs(np.fft.rfft(z, axis=0))).sum(axis=1)
        others = np.delete(power, len(z) // COSINE_PERIOD).sum()
        return [{"aspect": axes[:, 1] / axes[:, 0], "off_period": others / power.sum()}]


def _for_each_signal(effort: Effort) -> xr.Dataset:
    reservoir, inputs = Reservoir(), list(map(scaled_signal, PAPER_SIGNALS))
    parts = [
        sweep(
            _Shape(series),
            Grid.over(reservoir, None),
            variables={"aspect": ("plane",), "off_period": ()},
            coords={"plane": np.arange(reservoir.n_qubits // 2)},
            attrs=asdict(SPLIT),
            **effort.part(index, len(inputs)).options,
        )
        for index, series in enumerate(inputs)
    ]
    data = xr.concat(parts, "signal").assign_coords(signal=list(PAPER_SIGNALS))
    return _with_trajectories(data, "signal", list(map(reservoir.run, inputs)), 0)


def _cosine_draws_ellipses(data: xr.Dataset) -> Verdict:
    worst = data.off_period.sel(signal="cosine").max()
    return worst < 1e-3, f"at most {worst:.0e} of the variance lies at other periods"


def _thinnest(data: xr.Dataset) -> Floats:
    """The median realization's thinnest plane, for Mackey–Glass and the two spin chains."""
    return data.aspect.sel(signal=list(PAPER_SIGNALS[1:])).min("plane").median("realization").values


def _spin_chains_draw_lines(data: xr.Dataset) -> Verdict:
    chains = _thinnest(data)[1:]
    return (chains < 0.1).all(), f"width over length {listed(chains, '.3f')}"


def _mackey_glass_does_not(data: xr.Dataset) -> Verdict:
    mackey_glass = _thinnest(data)[0]
    return mackey_glass >= 0.1, f"width over length {mackey_glass:.3f}"


EXPERIMENTS = (
    Experiment(
        "4",
        KOBAYASHI,
        "Trajectories in the three phases",
        _in_each_phase,
        (
            _share_claim(
                "4a, b", "At a_fb = 3 the orbit stays in a small region.", 3, "stable", 0.9
            ),
            _share_claim("4c, d", "At a_fb = 6 a limit cycle is typical.", 6, "oscillating", 0.33),
            Claim(
                "4c, d",
                "At a_fb = 6 a limit cycle has almost no memory, and other realizations keep it.",
                "the median capacity of oscillating realizations is under a tenth of stable ones'",
                _limit_cycles_forget,
            ),
            _share_claim("4e, f", "At a_fb = 12 the orbit looks random.", 12, "chaotic", 0.9),
            Claim(
                "4e, f",
                "The third phase comes from feedback angles beyond 2π, from a_fb = 8.",
                "after the warm-up, most realizations reach such an angle at a_fb = 8",
                _angles_pass_a_turn,
            ),
        ),
        note="The picture shows the first realization that comes closest to the paper's phases.",
        quick_realizations=8,
    ),
    Experiment(
        "6",
        KOBAYASHI,
        "Trajectories under each forecast signal",
        _for_each_signal,
        (
            Claim(
                "6a",
                "A cosine drives elliptical orbits with its period of 50 cycles.",
                "in every realization, 99.9% of the variance of z lies at that period",
                _cosine_draws_ellipses,
            ),
            Claim(
                "6b",
                "Mackey–Glass drives an orbit that reduces to no simple shape.",
                "in the median realization, no plane is 10 times longer than wide",
                _mackey_glass_does_not,
            ),
            Claim(
                "6c, d",
                "Under the spin chains the orbit collapses to a line in some planes.",
                "in the median realization, some plane is 10 times longer than wide",
                _spin_chains_draw_lines,
            ),
        ),
        note="The picture shows realization 0. Shapes are judged with each ⟨Z⟩ at unit variance.",
    ),
)

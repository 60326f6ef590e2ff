"""Forecasts in Kobayashi et al.: against ESNs, circuit depth and system size."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import xarray as xr

from qrc_core.baselines import score_each
from qrc_core.capacity import memory
from qrc_core.forecast_task import CHUNK, ForecastTask, TestBlock
from qrc_core.forecasting import HORIZONS, forecast
from qrc_core.grid import Grid, to_coordinate
from qrc_core.reproductions.experiment import (
    KOBAYASHI,
    Claim,
    Effort,
    Experiment,
    Verdict,
    listed,
    mean,
)
from qrc_core.reproductions.feedback_trajectories import PAPER_SIGNALS, scaled_signal
from qrc_core.reservoir import Reservoir
from qrc_core.signals import signal
from qrc_core.simulation import Simulation
from qrc_core.split import Split
from qrc_core.sweep import Results, sweep

SPIN_CHAINS = ["ising-integrable", "ising-nonintegrable"]
SMALL_ESN, MEDIUM_ESN, LARGE_ESN = (f"esn-{nodes}-published" for nodes in (8, 50, 100))
FEEDBACK_BY_LAYERS = {1: 0.8, 3: 0.8, 5: 1.6, 7: 1.6, 10: 1.6, None: 2.5}
FEEDBACK_BY_QUBITS = {6: 1.5, 7: 2.0, 8: 2.5, 9: 3.5, 10: 5.5}
DEPTH_SCAN = (0.2, 0.4, 0.8, 1.2, 1.6, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 10)
SHOWN_INPUTS = 1500
ESN_NOTE = (
    "The published ESN is Eq. 10 with its ridge of 1e-5. Its grid point is chosen on the test "
    "error, as the paper seems to do, for each realization and horizon, which flatters it."
)


@dataclass(frozen=True)
class _NoRidge:
    """The paper's readout, Eq. 3, where ``forecast`` would validate a ridge."""

    test: TestBlock
    cycles: int = CHUNK

    def __call__(self, reservoirs: Sequence[Reservoir], realization: int) -> Results:
        each = score_each(self.test, Simulation(reservoirs, realization), np.zeros(1))
        return [{"nmse": scores["nmse"]} for scores in each]


def _quantum(reservoir: Reservoir, name: str, effort: Effort) -> xr.Dataset:
    split = Split()
    series = signal(name, split.cycles + max(HORIZONS))
    task = ForecastTask(series, tuple(HORIZONS), split.warmup, split.test_start, False)
    return sweep(
        _NoRidge(TestBlock(task, split.test, 0, False)),
        Grid.over(reservoir, None),
        variables={"nmse": ("horizon",)},
        coords={"horizon": list(HORIZONS)},
        attrs=asdict(split),
        **effort.options,
    )


def _classical(name: str, models: Sequence[str], effort: Effort) -> xr.DataArray:
    return forecast(
        Reservoir(), name, models=models, published_choice="test", **effort.options
    ).nmse


def _stacked(parts: Sequence[xr.Dataset], dim: str, labels: Sequence[object]) -> xr.Dataset:
    return xr.concat(parts, dim, combine_attrs="drop_conflicts").assign_coords({dim: list(labels)})


def _against_esns(effort: Effort) -> xr.Dataset:
    baselines, parts = [SMALL_ESN, MEDIUM_ESN, LARGE_ESN, "esn-100", "linear"], []
    for index, name in enumerate(PAPER_SIGNALS):
        share = effort.part(index, len(PAPER_SIGNALS))
        quantum = _quantum(Reservoir(), name, share.part(0, 2))
        classical = _classical(name, baselines, share.part(1, 2))
        nmse = xr.concat([quantum.nmse.expand_dims(model=["quantum"]), classical], "model")
        inputs = ("cycle", scaled_signal(name)[:SHOWN_INPUTS])
        parts.append(xr.Dataset({"nmse": nmse, "input": inputs}, attrs=quantum.attrs))
    return _stacked(parts, "signal", PAPER_SIGNALS).assign_coords(cycle=np.arange(SHOWN_INPUTS))


def _horizons(where: xr.DataArray) -> str:
    """The horizons at which a condition holds, as runs such as "0–3, 7"."""
    chosen = where.horizon.values[where.values]
    runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1) if chosen.size else []
    return (
        ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs) or "none"
    )


def _beats(data: xr.Dataset, rival: str) -> xr.DataArray:
    nmse = mean(data.nmse)
    return nmse.sel(model="quantum") < nmse.sel(model=rival)


def _by_signal(where: xr.DataArray) -> str:
    return "; ".join(f"{n} {_horizons(where.sel(signal=n))}" for n in where.signal.values)


def _cosine_error(data: xr.Dataset) -> Verdict:
    nmse = mean(data.nmse).sel(signal="cosine", model="quantum")
    return ((nmse > 1e-10) & (nmse < 1e-8)).all(), f"from {nmse.min():.0e} to {nmse.max():.0e}"


def _cosine_rivals_the_esn(data: xr.Dataset) -> Verdict:
    quantum, esn = mean(data.nmse).sel(signal="cosine", model=["quantum", LARGE_ESN])
    return (quantum < 10 * esn).all(), f"at worst {quantum.max():.0e} against {esn.max():.0e}"


def _loses_on_mackey_glass(data: xr.Dataset) -> Verdict:
    data = data.sel(signal="mackey-glass")
    loses = ~_beats(data, MEDIUM_ESN) & ~_beats(data, LARGE_ESN)
    quantum, esn = mean(data.nmse).sel(horizon=5, model=["quantum", LARGE_ESN]).values
    return loses.sel(horizon=slice(4, None)).all(), (
        f"loses to both at {_horizons(loses)}; at 5, {quantum:.1e} against {esn:.1e} for 100 nodes"
    )


def _wins_on_spin_chains(data: xr.Dataset) -> Verdict:
    wins = _beats(data, LARGE_ESN).sel(signal=SPIN_CHAINS)
    return wins.sel(horizon=slice(13)).all(), f"wins at horizons: {_by_signal(wins)}"


def _always_beats_eight_nodes(data: xr.Dataset) -> Verdict:
    wins = _beats(data, SMALL_ESN)
    return wins.all(), f"wins at horizons: {_by_signal(wins)}"


def _suits_spin_chains(data: xr.Dataset) -> Verdict:
    esn, linear = (
        _beats(data, rival).sel(signal=SPIN_CHAINS, horizon=slice(1, 15))
        for rival in ("esn-100", "linear")
    )
    return min(esn.mean(), linear.mean()) > 0.5, (
        f"of {esn.size} cases, wins {int(esn.sum())} against the ESN "
        f"and {int(linear.sum())} against the linear filter"
    )


def _against_depth(effort: Effort) -> xr.Dataset:
    over = {"layers": list(FEEDBACK_BY_LAYERS), "a_fb": DEPTH_SCAN}
    recall = memory(Reservoir(), over=over, **effort.part(0, 2).options).drop_dims("delay")
    parts = [
        _quantum(
            Reservoir(layers=layers, a_fb=a_fb),
            "ising-nonintegrable",
            effort.part(1, 2).part(index, len(FEEDBACK_BY_LAYERS)),
        )
        for index, (layers, a_fb) in enumerate(FEEDBACK_BY_LAYERS.items())
    ]
    labels = [to_coordinate("layers", layers) for layers in FEEDBACK_BY_LAYERS]
    return recall.assign(
        nmse=_stacked(parts, "layers", labels).nmse,
        forecast_a_fb=("layers", list(FEEDBACK_BY_LAYERS.values())),
    )


def _relative_to_haar(data: xr.Dataset, layers: list[int]) -> tuple[np.ndarray, np.ndarray, str]:
    peak = mean(data.capacity).max("a_fb")
    nmse = mean(data.nmse).sel(horizon=slice(1, 10))
    capacity = (peak.sel(layers=layers) / peak.sel(layers=0)).values
    error = (nmse.sel(layers=layers) / nmse.sel(layers=0)).median("horizon").values
    text = (
        f"peak capacity {listed(peak.sel(layers=layers))} against {peak.sel(layers=0):.2f}; "
        f"NMSE {listed(error, ',.1f')} times Haar's"
    )
    return capacity, error, text


def _one_layer_is_worse(data: xr.Dataset) -> Verdict:
    capacity, error, text = _relative_to_haar(data, [1])
    return capacity[0] < 0.95 and error[0] > 2, text


def _few_layers_suffice(data: xr.Dataset) -> Verdict:
    capacity, error, text = _relative_to_haar(data, [7, 10])
    return (capacity >= 0.95).all() and (error <= 2).all(), text


def _against_size(effort: Effort) -> xr.Dataset:
    name, steps = "ising-nonintegrable", len(FEEDBACK_BY_QUBITS) + 1
    esn = _classical(name, [LARGE_ESN], effort.part(0, steps)).isel(model=0, drop=True)
    parts = [
        _quantum(Reservoir(n_qubits=n_qubits, a_fb=a_fb), name, effort.part(index, steps))
        for index, (n_qubits, a_fb) in enumerate(FEEDBACK_BY_QUBITS.items(), 1)
    ]
    return _stacked(parts, "n_qubits", list(FEEDBACK_BY_QUBITS)).assign(
        esn_nmse=esn, forecast_a_fb=("n_qubits", list(FEEDBACK_BY_QUBITS.values()))
    )


def _error_falls_with_size(data: xr.Dataset) -> Verdict:
    falls = (mean(data.nmse).diff("n_qubits") < 0).all("n_qubits")
    return falls.sel(horizon=slice(1, 13)).all(), (
        f"falls with every qubit at horizons {_horizons(falls)}; "
        f"at 1: {listed(mean(data.nmse).sel(horizon=1), '.1e')}"
    )


def _fifty_times_better(data: xr.Dataset) -> Verdict:
    nmse = data.nmse.sel(n_qubits=[6, 10], horizon=slice(1, 5))
    gain, typical = (np.divide(*one.values) for one in (mean(nmse), nmse.median("realization")))
    return 25 <= gain[0] <= 100 and (gain > 10).all(), (
        f"{listed(gain, '.0f')} times at 1 … 5; by medians {listed(typical, '.0f')}"
    )


def _six_qubits_beat_the_esn(data: xr.Dataset) -> Verdict:
    six = data.sel(n_qubits=6)
    wins, typical = (
        one.nmse < one.esn_nmse for one in (six.mean("realization"), six.median("realization"))
    )
    return wins.sel(horizon=slice(1, 10)).all(), (
        f"wins at horizons {_horizons(wins)}; by medians at {_horizons(typical)}"
    )


EXPERIMENTS = (
    Experiment(
        "5",
        KOBAYASHI,
        "Forecasts against echo state networks",
        _against_esns,
        (
            Claim(
                "5b",
                "A cosine is forecast with an NMSE of about 1e-9.",
                "from 1e-10 to 1e-8 at every horizon",
                _cosine_error,
            ),
            Claim(
                "5b",
                "On a cosine the reservoir matches or beats the 100-node ESN.",
                "less than 10 times its NMSE at every horizon",
                _cosine_rivals_the_esn,
            ),
            Claim(
                "5c",
                "On Mackey–Glass it loses to 50 and 100 nodes beyond horizon 3.",
                "a higher NMSE than both at every horizon from 4",
                _loses_on_mackey_glass,
            ),
            Claim(
                "5d, e",
                "On both spin chains it beats the 100-node ESN up to a horizon of about 15.",
                "a lower NMSE at every horizon up to 13",
                _wins_on_spin_chains,
            ),
            Claim(
                "5b–e",
                "It always beats the 8-node ESN.",
                "a lower NMSE on every signal at every horizon",
                _always_beats_eight_nodes,
            ),
            Claim(
                "5d, e",
                "It has a distinct advantage on signals from spin dynamics.",
                "our stricter test: at most horizons from 1 to 15 it also beats a 100-node ESN "
                "whose ridge is validated, and a linear filter on the last 8 inputs",
                _suits_spin_chains,
            ),
        ),
        note=f"{ESN_NOTE} The validated ESN and the linear filter are not in the paper.",
        quick_realizations=2,
    ),
    Experiment(
        "7",
        KOBAYASHI,
        "A layered circuit in place of the Haar random U_res",
        _against_depth,
        (
            Claim(
                "7b",
                "One layer does worse than Haar, above all in forecasts.",
                "under 95% of the peak capacity; over twice the NMSE (median of horizons 1 … 10)",
                _one_layer_is_worse,
            ),
            Claim(
                "7b",
                "7 or 10 layers do as well as Haar.",
                "at least 95% of the peak capacity; at most twice the NMSE",
                _few_layers_suffice,
            ),
        ),
        note="The order of the CX gates in a layer is our reading: even pairs, then odd pairs.",
    ),
    Experiment(
        "10",
        KOBAYASHI,
        "Forecasts of the nonintegrable spin chain against system size",
        _against_size,
        (
            Claim(
                "10b",
                "The error falls with every qubit, up to a horizon of about 15.",
                "it does so at every horizon from 1 to 13",
                _error_falls_with_size,
            ),
            Claim(
                "10b",
                "N = 10 beats N = 6 about 50 times at horizon 1, and over 10 times up to 5.",
                "25 to 100 times at horizon 1, and over 10 times at each of 2 … 5",
                _fifty_times_better,
            ),
            Claim(
                "10b",
                "Even N = 6 beats the 100-node ESN.",
                "a lower NMSE at every horizon from 1 to 10",
                _six_qubits_beat_the_esn,
            ),
        ),
        note=f"One unstable realization can decide a mean, so medians are given too. {ESN_NOTE}",
        quick_realizations=2,
    ),
)

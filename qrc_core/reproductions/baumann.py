"""The simulations of Baumann et al., with the authors' seeds, series and random streams.

Published figures are from the paper and from the result tables in the authors' repository,
eybmits/adaptive-shot-aggregation.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import xarray as xr

from qrc_core.ensemble_reservoir import ENTANGLERS, EnsembleReservoir
from qrc_core.reproductions.baumann_series import PAPER_SERIES, paper_series
from qrc_core.reproductions.experiment import Claim, Effort, Experiment, listed
from qrc_core.shot_studies import cycles_within, paired_gains, readouts_over_seeds

BAUMANN = "Baumann et al., arXiv:2604.28160"
BUDGET, SHOTS, RIDGE, SEEDS = 12_000, 18, 10.0, 20
SHOT_SWEEP = (10, 12, 15, 18, 20, 25, 30, 40, 50)
RIDGE_SWEEP = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0)
PUBLISHED = {  # mean test NRMSE on Mackey–Glass, Lorenz and NARMA10
    "ev": (0.445556, 0.925469, 0.947407),
    "raw": (0.563485, 0.989799, 0.910512),
    "split": (0.413925, 0.845382, 0.863062),
    "ev-dup": (0.446169, 0.915924, 0.966220),
}
SCORES = ["nrmse", "group_size", "persistence", "rho_ev"]
IN_ORDER = (
    "Triples are for Mackey–Glass, Lorenz and NARMA10; a gain is the NRMSE of ev less split's."
)


def _point(
    effort: Effort, name: str, shots: int = SHOTS, ridge: float | None = RIDGE, **fields: Any
) -> xr.Dataset:
    reservoir = EnsembleReservoir(**fields)
    cycles = cycles_within(BUDGET, shots, reservoir)
    series = paper_series(name, cycles + 1)
    return readouts_over_seeds(reservoir, series, shots, cycles, ridge=ridge, **effort.options)


def _over_series(points: Sequence[xr.Dataset]) -> xr.Dataset:
    return xr.concat(points, "series").assign_coords(series=list(PAPER_SERIES))


def _operating_point(effort: Effort) -> xr.Dataset:
    fixed, tuned = (
        _over_series(
            [
                _point(effort.part(3 * half + i, 6), name, ridge=ridge)
                for i, name in enumerate(PAPER_SERIES)
            ]
        )
        for half, ridge in enumerate((RIDGE, None))
    )
    return fixed.assign(tuned_nrmse=tuned.nrmse).assign_attrs(budget=BUDGET)


def _sweep(field: str, values: Sequence[Any], effort: Effort, **fixed: Any) -> xr.Dataset:
    cells = list(product(values, PAPER_SERIES))
    points = [
        _point(effort.part(i, len(cells)), name, **{field: value}, **fixed)[SCORES]
        for i, (value, name) in enumerate(cells)
    ]
    rows = [_over_series(points[i : i + 3]) for i in range(0, len(points), 3)]
    data = xr.concat(rows, field).assign_coords({field: list(values)})
    agreed = xr.concat([point[[]] for point in points], "point", combine_attrs="drop_conflicts")
    return data.drop_attrs().assign_attrs(agreed.attrs, budget=BUDGET)


def _mean(data: xr.Dataset, method: str, name: str = "nrmse") -> xr.DataArray:
    return data[name].sel({"method": method}, drop=True).mean("realization")


def _gains(data: xr.Dataset, against: str = "ev") -> xr.Dataset:
    return paired_gains(data[["nrmse"]], against).sel({"method": "split"}, drop=True)


def _seeds_note(data: xr.Dataset) -> str:
    count = data.sizes["realization"]
    return "" if count == SEEDS else f" (means of {count}; the published values need {SEEDS} seeds)"


def _matches_digits(data: xr.Dataset) -> tuple[bool, str]:
    ours = np.array([_mean(data, method) for method in PUBLISHED])
    worst = np.abs(ours - list(PUBLISHED.values())).max()
    rows = (f"{method} {listed(row, '.6f')}" for method, row in zip(PUBLISHED, ours, strict=True))
    return worst <= 5e-7, "; ".join(rows) + _seeds_note(data)


def _beats(against: str, data: xr.Dataset) -> tuple[bool, str]:
    gains = _gains(data, against)
    return (gains.low > 0).all().item(), (
        f"gains over {against} {listed(gains.gain, '.3f')}, intervals from "
        f"{listed(gains.low, '.3f')}, win rates {listed(gains.win_rate, '.0%')}"
    )


def _best_of_three(data: xr.Dataset) -> tuple[bool, str]:
    split = _mean(data, "split")
    holds = ((split < _mean(data, "ev")) & (split < _mean(data, "raw"))).all().item()
    last_value = data.persistence.mean("realization")
    return holds, f"split {listed(split, '.3f')}; persistence scores {listed(last_value, '.3f')}"


def _survives_tuning(data: xr.Dataset) -> tuple[bool, str]:
    holds, measured = _beats("ev", data.assign(nrmse=data.tuned_nrmse))
    split, cov = (
        listed(_mean(data, method, "tuned_nrmse"), ".3f") for method in ("split", "cov-ev")
    )
    return holds, f"{measured}; split {split}; cov-ev {cov}"


def _gains_everywhere(data: xr.Dataset) -> tuple[bool, str]:
    gains = _gains(data)
    ahead, clear = (int((values > 0).sum()) for values in (gains.gain, gains.low))
    return ahead == gains.gain.size, (
        f"split beats ev in {ahead} of {gains.gain.size} cells, {clear} of them beyond the "
        f"95% interval; gains from {gains.gain.min():.3f} to {gains.gain.max():.3f}"
    )


def _largest_when_starved(data: xr.Dataset) -> tuple[bool, str]:
    gain, rho = _gains(data).gain, data.rho_ev.mean(["realization", "series"])
    at_peak = rho.sel(shots=gain.idxmax("shots"))
    return (at_peak < 2).all().item(), (
        f"largest gains {listed(gain.max('shots'), '.3f')} at ρ_EV = {listed(at_peak)}; "
        f"at ρ_EV = {rho.max():.2f} they are {listed(gain.sel(shots=rho.idxmax()), '.3f')}"
    )


def _beats_duplicates(data: xr.Dataset) -> tuple[bool, str]:
    ahead = (_gains(data, "ev-dup").gain > 0).sum("shots")
    return (ahead >= [7, 9, 9]).all().item(), f"ahead at {listed(ahead, 'd')} of 9 shot counts"


def _grows_with_size(data: xr.Dataset) -> tuple[bool, str]:
    gain = _gains(data).gain
    small, large = gain.sel(n_qubits=4), gain.sel(n_qubits=12)
    return (large > small).all().item(), (
        f"gains {listed(small, '.3f')} at 4 qubits and {listed(large, '.3f')} at 12"
    )


def _no_ridge_closes_the_gap(data: xr.Dataset) -> tuple[bool, str]:
    ev, split = _mean(data, "ev").min("ridge"), _mean(data, "split").sel(ridge=RIDGE)
    return (split < ev).all().item(), (
        f"ev at its best ridge {listed(ev, '.3f')}; split at ridge 10 {listed(split, '.3f')}"
    )


def _experiment(
    name: str, title: str, compute: Callable[[Effort], xr.Dataset], *claims: Claim, note: str = ""
) -> Experiment:
    note = f"{IN_ORDER} {note}".strip()
    # Most claims are about intervals, which a handful of seeds cannot narrow.
    return Experiment(name, BAUMANN, title, compute, claims, note, SEEDS, quick_realizations=10)


def _always_ahead(panel: str, where: str) -> Claim:
    return Claim(
        panel, f"Split beats ev {where}.", "a positive mean gain in every cell", _gains_everywhere
    )


_CLEAR = "the 95% interval of the paired gain lies above 0 on all three series"

EXPERIMENTS = (
    _experiment(
        "split-table",
        "Split-ensemble training at the shared operating point, with its controls",
        _operating_point,
        Claim(
            "Figs. 2, 4",
            "Mean test NRMSE of ev, raw, split and ev-dup over 20 seeds.",
            "all twelve published means agree to six decimals",
            _matches_digits,
        ),
        Claim(
            "Fig. 2",
            "Split has the lowest error of the three protocols.",
            "its mean lies below those of ev and raw on all three series",
            _best_of_three,
        ),
        Claim("Fig. 2", "Split beats ev seed by seed.", _CLEAR, partial(_beats, "ev")),
        Claim(
            "Fig. 4",
            "Merely repeating the averaged row does not give the gain.",
            _CLEAR,
            partial(_beats, "ev-dup"),
        ),
        Claim(
            "Our control",
            "The gain does not come from the fixed ridge.",
            f"with the ridge validated for every method, {_CLEAR}",
            _survives_tuning,
        ),
        note="Persistence and the validated ridge are our additions. The paper's two noise-aware "
        "controls are left out in favor of cov-ev, from the authors' later version.",
    ),
    _experiment(
        "split-shots",
        "A fixed budget traded between shots and cycles",
        partial(_sweep, "shots", SHOT_SWEEP),
        Claim(
            "Exp. 2",
            "The gain is largest where averaging leaves few training rows for each weight.",
            "on each series the largest mean gain lies at ρ_EV below 2",
            _largest_when_starved,
        ),
        note="Each shot count is tested on another stretch of the series, hence ragged curves.",
    ),
    _experiment(
        "split-duplicates",
        "The duplication control over the same budget",
        partial(_sweep, "shots", SHOT_SWEEP, seed=300),
        Claim(
            "Fig. 6",
            "Split beats ev-dup at 7, 9 and 9 of the nine shot counts.",
            "a positive mean gain over ev-dup at that many or more",
            _beats_duplicates,
        ),
        note="Seeds from 300.",
    ),
    _experiment(
        "split-qubits",
        "Split-ensemble training from 4 to 12 qubits",
        partial(_sweep, "n_qubits", (4, 6, 8, 10, 12), depth=2, seed=300),
        _always_ahead("Fig. 5", "at every size"),
        Claim(
            "Fig. 5",
            "Larger reservoirs gain more.",
            "a larger mean gain at 12 qubits than at 4 on all three series",
            _grows_with_size,
        ),
        note="Depth 2 and seeds from 300, which are what the authors' table agrees with.",
    ),
    _experiment(
        "split-depth",
        "Split-ensemble training against circuit depth",
        partial(_sweep, "depth", (1, 2, 4), seed=200),
        _always_ahead("Fig. 8", "at depths 1, 2 and 4"),
        note="Seeds from 200.",
    ),
    _experiment(
        "split-entangler",
        "Split-ensemble training with three entanglers",
        partial(_sweep, "entangler", ENTANGLERS, seed=200),
        _always_ahead("Fig. 8", "with every entangler"),
        note="Seeds from 200. The entanglers are our reading of the figure's labels: CX in a ring, "
        "CX in a line without the closing gate, and CZ on every pair.",
    ),
    _experiment(
        "split-ridge",
        "Split-ensemble training against the ridge",
        partial(_sweep, "ridge", RIDGE_SWEEP),
        _always_ahead("Fig. 9", "at every ridge"),
        Claim(
            "Fig. 9",
            "No ridge brings ev level with split.",
            "ev at the ridge that suits the test block best stays above split at ridge 10",
            _no_ridge_closes_the_gap,
        ),
        note="Both statements are our reading of what the authors' curves show.",
    ),
)

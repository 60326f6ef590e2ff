"""What the results say, in sentences."""

import numpy as np
import xarray as xr

from dashboard import wording
from dashboard.plots.scores import median_errors
from dashboard.plots.theme import MODEL_STYLES
from qrc_core import Reservoir
from qrc_core.stability import edge_of_stability

GOOD_RECALL = 0.9
CLOSE_FACTOR = 2  # errors within this factor count as similar


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))


def setting(reservoir: Reservoir, realizations: int) -> str:
    u_res = (
        f"a U_res of {wording.layers_text(reservoir.layers)}"
        if reservoir.layers
        else "a Haar random U_res"
    )
    shots = f"estimated from {wording.shots_text(reservoir.shots)} shots ({reservoir.noise} noise)"
    delays = f"delay{'s' * (len(reservoir.delays) > 1)} {_listed(list(map(str, reservoir.delays)))}"
    return (
        f"We simulated a reservoir of {reservoir.n_qubits} qubits with a_in = {reservoir.a_in:g}, "
        f"feedback at {delays}, and {u_res}, in {realizations} "
        f"realization{'s' * (realizations > 1)}. ⟨Z⟩ is {shots if reservoir.shots else 'exact'}."
    )


def reading(memory: xr.Dataset | None, phases: xr.Dataset | None) -> str:
    """The slider's line for one a_fb."""
    parts = [] if memory is None else [wording.capacity_text(memory)]
    return " · ".join(parts + ([] if phases is None else wording.phase_texts(phases)))


def recall(a_fb: float, memory: xr.Dataset, phases: xr.Dataset) -> str:
    good = memory["r2"].values.mean(axis=0) >= GOOD_RECALL
    reach = int(np.argmin([*good, False])) - 1
    recalled = "Not even the present input is" if reach < 0 else "Only the present input is"
    if reach > 0:
        recalled = f"Inputs up to {reach} cycle{'s' * (reach > 1)} old are"
    counts = wording.phase_counts(phases)
    shares = _listed([f"{n} {'is' if n == 1 else 'are'} {name}" for name, n in counts.items()])
    return (
        f"Of the realizations at a_fb = {a_fb:g}, {shares}. The mean capacity is "
        f"{wording.capacity_text(memory)}. {recalled} recalled with R² ≥ {GOOD_RECALL}."
    )


def along_feedback(memory: xr.Dataset | None, phases: xr.Dataset | None) -> str:
    sentences = []
    if memory is not None:
        mean = memory["capacity"].mean("realization")
        sentences.append(
            f"Between a_fb = {mean.a_fb.min().item():g} and {mean.a_fb.max().item():g}, the mean "
            f"capacity is highest at {mean.idxmax().item():g}, where it is {mean.max().item():.2f}."
        )
    if phases is not None:
        edge = edge_of_stability(phases)
        sentences.append(
            "The stable share does not fall through one half in this range."
            if np.isnan(edge)
            else f"The edge of stability is at a_fb = {edge:.2f}."
        )
    return " ".join(sentences)


def forecasting(quantum: xr.Dataset, baselines: xr.Dataset | None, horizon: int) -> str:
    ours = median_errors(quantum)["quantum"][horizon]
    sentence = (
        f"Forecasting the {quantum.attrs['signal']} signal {horizon} cycle{'s' * (horizon > 1)} "
        f"ahead, the reservoir's median NMSE is {ours:.1e}."
    )
    groups: dict[str, list[str]] = {}
    for model, errors in (median_errors(baselines) if baselines else {}).items():
        theirs = errors[horizon]
        better, worse = ours * CLOSE_FACTOR < theirs, theirs * CLOSE_FACTOR < ours
        relation = "beats" if better else "loses to" if worse else "is within a factor of two of"
        groups.setdefault(relation, []).append(f"{MODEL_STYLES[model][0]} ({theirs:.1e})")
    return " ".join([sentence, *(f"It {how} {_listed(models)}." for how, models in groups.items())])

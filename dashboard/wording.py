"""Numbers and settings in words, the same on every plot and in reports."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from qrc_core.grid import FIELDS
from qrc_core.stability import PHASES

_SUPERSCRIPTS = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_SUPERSCRIPTS)


def z_symbol(qubit: int) -> str:
    """⟨Z₁⟩ for qubit 0: on screen, qubits count from 1."""
    return f"⟨Z{str(qubit + 1).translate(_SUBSCRIPTS)}⟩"


def signed(value: float, decimals: int = 2) -> str:
    return f"{value:.{decimals}f}".replace("-", "−").replace("inf", "∞")


def shots_text(shots: float | None) -> str:
    if shots is None or shots == math.inf:
        return "exact"
    exponent = round(math.log10(shots))
    return power_of_ten(exponent) if shots == 10**exponent > 10_000 else f"{shots:,.0f}"


def layers_text(layers: int | None) -> str:
    return f"{layers} layer{'s' * (layers > 1)}" if layers else "Haar"


def source(settings: Mapping[Any, Any]) -> str:
    """Whether a result is exact or from shots, given its attributes."""
    shots = settings.get("shots", math.inf)
    if shots == math.inf:
        return "exact"
    model = "sampled" if settings["noise"] == "sampled" else "Gaussian"
    return f"{shots_text(shots)} shot{'s' * (shots > 1)}, {model}"


def tally(result: xr.Dataset, wanted: int) -> str:
    done = result.sizes["realization"]
    return f"{done}{f' of {wanted}' * (done < wanted)} realization{'s' * (wanted > 1)}"


def setting_text(name: str, value: Any) -> str:
    """One field of a reservoir, given as a coordinate."""
    match name:
        case "n_qubits":
            return f"N = {value}"
        case "shots":
            return shots_text(value) + (" ⟨Z⟩" if value == math.inf else " shots")
        case "layers":
            return layers_text(value)
        case "noise":
            return str(value)
        case "a_in" | "a_fb":
            return f"{name} = {value:g}"
    return f"{name} {value}"


def contrast(pinned: Mapping[Any, Any], current: Mapping[Any, Any]) -> str:
    """How a pinned setting differs from the current one, given the attributes of both."""
    names = [name for name in FIELDS if name in pinned and pinned[name] != current.get(name)]
    changed = [setting_text(name, pinned[name]) for name in names]
    return ", ".join(changed) or "pinned"


def capacity_text(memory: xr.Dataset) -> str:
    capacity = memory["capacity"].values
    error = f" ± {capacity.std(ddof=1) / math.sqrt(capacity.size):.2f}" if capacity.size > 1 else ""
    return f"C_Σ = {capacity.mean():.2f}{error}"


def phase_counts(phases: xr.Dataset) -> dict[str, int]:
    """The phases that occur, the most common first."""
    counts = {name: int(np.sum(phases["phase"].values == name)) for name in PHASES}
    return {name: n for name, n in sorted(counts.items(), key=lambda item: -item[1]) if n}


def phase_texts(phases: xr.Dataset) -> list[str]:
    counts = ", ".join(f"{count} {name}" for name, count in phase_counts(phases).items())
    return [f"λ = {signed(phases['lyapunov'].values.mean())}", counts]

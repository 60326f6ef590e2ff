"""What the Shots tab's results mean, in sentences and a table, for the page and for reports."""

import math

import numpy as np
import pandas as pd
import xarray as xr

from dashboard import wording
from dashboard.plots import shots as plots
from dashboard.plots import shots_cost
from dashboard.plots.spec import Chapter
from qrc_core.shot_cost import SHOT_COUNTS, shots_needed
from qrc_core.shot_studies import paired_gains

LEARNT_NOTHING = 0.97  # predicting the test block's mean scores 1
NEGLIGIBLE = 0.003  # a difference in NRMSE
PLENTY_OF_ROWS = 5  # ρ_EV beyond the paper's sweep
METHOD_HELP = {
    "ev": "the average of each cycle",
    "raw": "every single shot",
    "split": "averages of groups of k shots",
    "ev-dup": "copies of the average",
    "cov-ev": "the average, penalized by shot covariance",
}


def _count_text(shots: float) -> str:
    if shots == math.inf:
        return f"more than {wording.shots_text(SHOT_COUNTS[-1])}"
    if shots <= SHOT_COUNTS[0]:
        return f"at most {wording.shots_text(SHOT_COUNTS[0])}"
    digit, exponent = map(int, f"{shots:.0e}".split("e"))
    if exponent < 5:
        return f"about {digit * 10**exponent:,}"
    return f"about {f'{digit} × ' * (digit > 1)}{wording.power_of_ten(exponent)}"


def need(curve: xr.Dataset) -> tuple[str, str]:
    """How many shots a setting needs, as a headline and a sentence."""
    most, half = (shots_needed(curve, share).item() for share in (0.9, 0.5))
    exact = curve["capacity"].sel(shots=math.inf).values.mean()
    if math.isnan(most):
        return "No number of shots helps here.", f"Even exact values give only C_Σ = {exact:.2f}."
    return f"This setting needs {_count_text(most)} shots a cycle", (
        f"to keep 90% of its exact capacity, C_Σ = {exact:.2f}, "
        f"and {_count_text(half)} to keep half."
    )


def record_text(result: xr.Dataset) -> str:
    shape = " × ".join(f"{result.attrs[name]:,} {name}" for name in ("cycles", "shots", "features"))
    return f"{shape}, to predict {result.attrs.get('predicts', 'the target')}."


def learnt_nothing(result: xr.Dataset) -> bool:
    return bool(result["nrmse"].mean("realization").min() > LEARNT_NOTHING)


def verdict(result: xr.Dataset) -> tuple[str, str]:
    """Whether splitting helps, as a headline and the evidence."""
    errors, seeds = result["nrmse"].mean("realization").to_series(), result.sizes["realization"]
    gains = paired_gains(result).sel({"method": "split"})
    gain, low, high, wins = (gains[name].item() for name in ("gain", "low", "high", "win_rate"))
    rho, persistence = (result[name].values.mean() for name in ("rho_ev", "persistence"))
    evidence = f"NRMSE {errors['split']:.3f} against {errors['ev']:.3f} for ev"
    if not math.isnan(low):
        evidence += f": a gain of {wording.signed(gain, 3)} ({_interval(low, high)})"
    evidence += f", winning {wins:.0%} of {seeds} seeds" if seeds > 1 else ", on this one record"
    sentences = [f"{evidence}."]
    if result.attrs["shots"] == 1:
        headline, sentences = (
            "One shot a cycle cannot be split.",
            ["All five readouts are the same."],
        )
    elif learnt_nothing(result):
        headline = "No readout learns this target."
        sentences = [f"The best NRMSE is {errors.min():.2f}, and predicting the mean scores 1."]
    elif math.isnan(low):
        headline = f"{result.sizes['cycle']} test cycles are too few to tell if splitting helps."
    elif max(abs(low), abs(high)) < NEGLIGIBLE:
        headline = "Splitting makes no difference here."
    elif low > 0:
        headline = "Splitting helps."
    elif high < 0:
        headline = "Splitting hurts here."
    else:
        headline = "Splitting does not clearly help here."
    if not low > 0 and rho > PLENTY_OF_ROWS:
        sentences.append(f"Averaging already leaves ρ_EV = {rho:.1f} training cycles a weight.")
    else:
        sentences.append(f"ρ_EV = {rho:.2f} training cycles a weight.")
    if persistence < errors.min():
        sentences.append(f"Repeating the last value beats all five, at {persistence:.3f}.")
    return headline, " ".join(sentences)


def _interval(low: float, high: float) -> str:
    return "–" if math.isnan(low) else f"{wording.signed(low, 3)} to {wording.signed(high, 3)}"


def score_table(result: xr.Dataset) -> pd.DataFrame:
    """One row of text a method, and one for persistence. k and ridge are the commonest choice."""
    gains, rows = paired_gains(result), []
    for method, trained_on in METHOD_HELP.items():
        own, gain = result.sel({"method": method}), gains.sel({"method": method})
        row = {"Readout": f"{method}: {trained_on}"}
        row["Test NRMSE"] = f"{own['nrmse'].values.mean():.3f}"
        if method != "ev":
            interval = _interval(gain["low"].item(), gain["high"].item())
            row["Gain over ev"] = wording.signed(gain["gain"].item(), 3)
            row["95% interval"] = interval.replace(" ", "\N{NO-BREAK SPACE}")
            if result.sizes["realization"] > 1:
                row["Wins"] = f"{gain['win_rate'].item():.0%}"
        row["k"] = f"{plots.commonest(own['group_size']):,}"
        rows.append(row | {"Ridge": f"{plots.commonest(own['ridge']):.3g}"})
    last_value = f"{result['persistence'].values.mean():.3f}"
    rows.append({"Readout": "persistence: the last value", "Test NRMSE": last_value})
    return pd.DataFrame(rows)[list(rows[1])].fillna("")


def best_split(trade: xr.Dataset) -> str:
    errors = trade["nrmse"].mean("realization")
    best = {
        m: trade.isel(shots=np.argmin(errors.sel({"method": m}).values)) for m in ("ev", "split")
    }
    ev, split = (f"{at['shots']:,} shots × {at['cycles']:,} cycles" for at in best.values())
    return (
        f"The lowest mean error is at {ev} for ev, and at {split} for split. "
        "Here each seed reads its own stretch of the series."
    )


def chapter(
    curve: xr.Dataset | None = None,
    others: shots_cost.Curves | None = None,
    readouts: xr.Dataset | None = None,
    trade: xr.Dataset | None = None,
) -> Chapter:
    """A report's part on whichever of the tab's results are given."""
    paragraphs, figures, tables, settings = [], [], {}, {}
    if curve is not None:
        paragraphs.append(" ".join(need(curve)))
        given = (curve, others, curve.sizes["realization"])
        figures.append((shots_cost.CAPACITY, shots_cost.capacity_frame(*given)))
        figures.append((shots_cost.NEEDED, shots_cost.needed_frame(*given)))
    if readouts is not None:
        paragraphs += [f"The record has {record_text(readouts)}", " ".join(verdict(readouts))]
        figures += [
            (plots.READOUTS, plots.readouts_frame(readouts)),
            (plots.GAINS, plots.gains_frame(readouts)),
            (plots.GROUPS, plots.groups_frame(readouts)),
            (plots.PREDICTIONS, plots.predictions_frame(readouts)),
        ]
        tables[f"Five readouts ({plots.origin(readouts)})"] = score_table(readouts)
        settings = {
            str(k): v
            for k, v in readouts.attrs.items()
            if k not in ("analysis", "origin", "predicts")
        }
    if trade is not None:
        paragraphs.append(best_split(trade))
        figures.append((plots.BUDGET, plots.budget_frame(trade)))
    return Chapter("Finite shots", paragraphs, figures, tables, settings)

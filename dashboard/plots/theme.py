"""One color a model and one a phase, readable on light and dark and with color blindness."""

from bokeh.palettes import Viridis256, diverging_palette, interp_palette

from dashboard.plots.spec import Dash

QUANTUM = "#7b61e8"
ORANGE, VERMILION, PINK, GREEN, SKY = "#e69f00", "#d55e00", "#cc79a7", "#009e73", "#56b4e9"
GREY = "#8a8f9c"
INK = {"light": "#4a4860", "dark": "#c9c6dc"}
HIGHLIGHT = "#f0532d"
SERIES = (QUANTUM, ORANGE, GREEN, SKY, VERMILION, PINK, GREY)  # for anything else, in this order
PIN_COLORS = ("#00a3b4", "#b5651d", "#c24fc9")
PHASE_COLORS = {"stable": "#2f86d1", "oscillating": "#e3b11f", "chaotic": "#d13f63"}

# model: (label, color, dash)
MODEL_STYLES: dict[str, tuple[str, str, Dash]] = {
    "quantum": ("Quantum", QUANTUM, "solid"),
    "esn-100": ("ESN-100", ORANGE, "solid"),
    "esn-100-published": ("ESN-100 as published", ORANGE, "dashed"),
    "esn-50": ("ESN-50", VERMILION, "solid"),
    "esn-50-published": ("ESN-50 as published", VERMILION, "dashed"),
    "esn-8": ("ESN-8", PINK, "solid"),
    "esn-8-published": ("ESN-8 as published", PINK, "dashed"),
    "linear": ("Linear", GREEN, "solid"),
    "persistence": ("Persistence", GREY, "dotted"),
}

SEQUENTIAL = tuple(Viridis256[::4])
DIVERGING = tuple(
    diverging_palette(
        interp_palette(("#12467a", PHASE_COLORS["stable"], "#eef0f2"), 32),
        interp_palette(("#7d1230", PHASE_COLORS["chaotic"], "#eef0f2"), 32),
        64,
    )
)

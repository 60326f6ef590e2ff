"""The papers' experiments and claims. Each module lists its own in ``EXPERIMENTS``."""

import re
from collections.abc import Iterable
from importlib import import_module
from pkgutil import iter_modules

from qrc_core import checks
from qrc_core.reproductions.experiment import Experiment


def experiments() -> dict[str, Experiment]:
    """Every experiment by name: numbered figures first, in order."""
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    listed = [one for module in modules for one in getattr(module, "EXPERIMENTS", ())]
    listed.sort(key=lambda one: int(one.name) if one.name.isdigit() else float("inf"))
    return {one.name: one for one in listed}


def select(names: Iterable[str]) -> list[Experiment]:
    """Experiments by name ("3", "fig3" or "3b"), by their paper's first author, or "all"."""
    known = experiments()
    groups = {name: [one] for name, one in known.items()}
    for one in known.values():
        groups.setdefault(one.paper.split()[0].lower(), []).append(one)
    groups["all"] = list(known.values())
    chosen: dict[str, Experiment] = {}
    for name in names:
        figure = re.fullmatch(r"(?:fig(?:ure)?[-. ]*)?(\d+)[a-f]?", name.lower())
        key = checks.choice("each figure", figure[1] if figure else name.lower(), groups)
        chosen |= {one.name: one for one in groups[key]}
    return list(chosen.values())

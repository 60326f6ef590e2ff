"""The papers' experiments and claims. Each module lists its own in ``EXPERIMENTS``."""

from importlib import import_module
from pkgutil import iter_modules

from qrc_core.reproductions.experiment import Experiment


def experiments() -> dict[str, Experiment]:
    """Every experiment by name: numbered figures first, in order."""
    modules = (import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__))
    listed = [one for module in modules for one in getattr(module, "EXPERIMENTS", ())]
    listed.sort(key=lambda one: int(one.name) if one.name.isdigit() else float("inf"))
    return {one.name: one for one in listed}

"""Gets the page and the kernels ready while the first browser is on its way."""

import gc
import threading
from contextlib import suppress

from numba.core import event

import qrc_core as qrc
from dashboard.plots.spec import plots_in

YOUNG_OBJECTS = 20_000  # between collections; building one page makes several times as many


class _Compilations(event.Listener):
    """numba announces each real compilation, but not the loading of a cached one."""

    under_way = 0

    def on_start(self, _: event.Event) -> None:
        self.under_way += 1

    def on_end(self, _: event.Event) -> None:
        self.under_way -= 1


_compilations = _Compilations()
event.register("numba:compile", _compilations)


def is_compiling() -> bool:
    return _compilations.under_way > 0


def _run_kernels() -> None:
    small, split = qrc.Reservoir(n_qubits=4), qrc.Split(0, 30, 30)
    with suppress(RuntimeError):  # the server was stopped meanwhile
        qrc.memory(small, 1, split=split)
        qrc.phases(small, 1, split=split)
        qrc.Reservoir(n_qubits=4, shots=1, layers=1).record([0.0])


def _build_first_plots() -> None:
    from dashboard import page, shortcuts  # noqa: F401
    from dashboard.plots import live, scores, trajectories

    shortcuts.skip_optional_work()
    for plot in (*plots_in(trajectories), *plots_in(scores)):
        live.prepare(plot)


def start() -> None:
    # What is loaded now stays for good, and every closed page makes Bokeh collect garbage.
    gc.disable()
    _build_first_plots()
    gc.freeze()
    gc.enable()
    gc.set_threshold(YOUNG_OBJECTS)
    threading.Thread(target=_run_kernels, daemon=True).start()

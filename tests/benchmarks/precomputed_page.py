"""The dashboard's own page, fed arrays from a file: the floor for any latency.

``panel serve`` runs this; ``record`` writes the file.
"""

import os
import pickle
from functools import cache
from pathlib import Path

from dashboard.ensembles import Request, feedback_grid
from dashboard.experiments import Experiment
from dashboard.page import serve_page
from dashboard.state import State

ARRAYS = "QRC_PRECOMPUTED"


def _kind(request):
    return request.analysis, dict(request.options).get("models"), bool(request.over)


def record(path):
    """Results of the default size for each request that the Explore tab makes."""
    state = State()
    now, results = Experiment.of(state), {}
    baselines = now.baselines(state.sections["explore"].models)
    results[_kind(baselines), False] = [baselines.whole(now.realizations)]
    stops = range(len(feedback_grid(state.n_qubits)))
    for request in (now.memory(), now.phases(), now.forecast()):
        scan = request.scan().whole(now.realizations)
        results[_kind(request.scan()), False] = [scan]
        results[_kind(request), False] = [scan.isel(a_fb=i, drop=True) for i in stops]
        if request.analysis != "phases":
            traced = request.scan().one(0, now.trace)
            results[_kind(request), True] = [traced.isel(a_fb=i, drop=True) for i in stops]
    Path(path).write_bytes(pickle.dumps(results))


@cache
def feed():
    results = pickle.loads(Path(os.environ[ARRAYS]).read_bytes())

    def pick(request, traced):
        """Any other setting gives other arrays, so that the plots are redrawn."""
        r, choices = request.reservoir, results[_kind(request), traced]
        index = round(4 * r.a_fb) + round(7 * r.a_in**0.1) + len(r.delays) + len(str(r.shots or ""))
        return choices[(index + round(1000 * r.a_in)) % len(choices)]

    Request.one = lambda request, realization, trace=0: pick(request, bool(trace))
    Request.ensemble = lambda request, *_: iter([pick(request, False)])


if __name__.startswith("bokeh_app"):
    from tests.benchmarks import precomputed_page  # this copy's globals are wiped after each visit

    precomputed_page.feed()
    serve_page()

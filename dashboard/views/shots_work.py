"""What the Shots tab asks of ``qrc_core``. Simulated results are shared; stored records are not."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import xarray as xr

from dashboard import cache
from dashboard.ensembles import Pairs, Request, stack
from dashboard.scheduler import spread
from dashboard.sections.shots import VALIDATED
from dashboard.state import State
from dashboard.views.upload import UploadedFile
from qrc_core import Reservoir, Split, compare_readouts, hardware, signal
from qrc_core.checks import Floats
from qrc_core.ensemble_reservoir import EnsembleReservoir
from qrc_core.hardware.experiments import MEMORY
from qrc_core.reproductions.baumann_series import PAPER_SERIES, paper_series
from qrc_core.shot_cost import PAPER_A_IN, SHOT_COUNTS
from qrc_core.shot_records import Record, read_record, read_target
from qrc_core.shot_studies import AnyReservoir, budget_trade, cycles_within, readouts_over_seeds
from qrc_core.shots import fewest_cycles

MAX_CYCLES = 6000
SHOT_STOPS = (
    *(1, 2, 3, 4, 6, 8, 10, 12, 15, 18, 20, 25, 30, 40, 50, 60, 80, 100, 150, 200, 300, 500),
    *(1000, 2000, 5000, 10_000, 20_000),
)
TRADED_SHOTS = (2, 4, 6, 10, 18, 30, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
TRADED_CYCLES = range(100, 3001)
STRIDE = 131  # between the stretches that a trade's seeds read; no multiple of a signal's period
LISTED_RUNS = 30
MAX_UNPACKED_BYTES = 500_000_000


def curve_request(reservoir: Reservoir, split: Split) -> Request:
    """One a_in of ``capacity_against_shots``, so that the a_in slider finds it in the cache."""
    gaussian = replace(reservoir, noise="gaussian")
    return Request.of("memory", gaussian, split=split).across(shots=(*SHOT_COUNTS, math.inf))


def paper_requests(reservoir: Reservoir, split: Split) -> tuple[Request, ...]:
    return tuple(curve_request(replace(reservoir, a_in=a_in), split) for a_in in PAPER_A_IN)


def paper_curves(requests: tuple[Request, ...], count: int) -> Iterator[dict[float, xr.Dataset]]:
    """All the curves with few realizations first, rather than one curve with all."""
    curves: dict[float, xr.Dataset] = {}
    for so_far in sorted({min(2**power, count) for power in range(1, 8)}):
        for request in requests:
            curves = {**curves, request.reservoir.a_in: request.whole(so_far)}
            yield curves


def readout_options(own: Any) -> Pairs:
    ridge = None if own.ridge == VALIDATED else own.ridge
    return ("leak", own.leak), ("lags", own.lags), ("ridge", ridge)


@dataclass(frozen=True)
class Study:
    """Simulated records within a budget."""

    reservoir: AnyReservoir
    series: str
    budget: int
    options: Pairs

    @classmethod
    def of(cls, state: State) -> "Study":
        own = state.sections["shots"]
        reservoir: AnyReservoir = replace(state.reservoir, shots=None, noise="sampled")
        if own.source != "feedback":
            seed = EnsembleReservoir.seed + state.seed
            reservoir = EnsembleReservoir(own.qubits, own.depth, own.entangler, seed)
        return cls(reservoir, own.series, own.budget, readout_options(own))

    def cycles(self, shots: int) -> int:
        return cycles_within(self.budget, shots, self.reservoir)

    @property
    def affordable(self) -> range:
        """The shot counts that leave enough cycles to score, and no more than the page allows."""
        runs = self.cycles(1)
        return range(math.ceil(runs / MAX_CYCLES), runs // fewest_cycles() + 1)

    @property
    def traded(self) -> list[int]:
        return [shots for shots in TRADED_SHOTS if self.cycles(shots) in TRADED_CYCLES]

    @property
    def _reads_paper_series(self) -> bool:
        return isinstance(self.reservoir, EnsembleReservoir) and self.series in PAPER_SERIES

    def _values(self, length: int) -> Floats:
        return (paper_series if self._reads_paper_series else signal)(self.series, length)

    def _trade_length(self, seeds: int) -> int:
        return seeds * STRIDE + TRADED_CYCLES.stop

    def readouts(self, shots: int, seeds: int) -> Iterator[xr.Dataset]:
        def one(realization: int) -> xr.Dataset:
            cycles, options = self.cycles(shots), dict(self.options)
            series = self._values(cycles + 1)
            result = readouts_over_seeds(
                self.reservoir, series, shots, cycles, [realization], **options
            )
            return result.assign_attrs(predicts=f"the next value of {self.series}")

        return _fill((self, shots), one, seeds)

    def trade(self, seeds: int) -> Iterator[xr.Dataset]:
        def one(realization: int) -> xr.Dataset:
            series, options = self._values(self._trade_length(realization)), dict(self.options)
            return budget_trade(
                self.reservoir,
                series,
                self.budget,
                self.traded,
                [realization],
                stride=STRIDE,
                **options,
            )

        return _fill((self, "trade"), one, seeds)

    def as_python(self, shots: int, seeds: int) -> list[str]:
        make = "paper_series" if self._reads_paper_series else "qrc.signal"
        length = max(self.cycles(shots) + 1, self._trade_length(seeds))
        imports = ["from qrc_core.reproductions.baumann_series import paper_series"]
        return [
            *imports * self._reads_paper_series,
            f"source = qrc.{self.reservoir!r}",
            f"series = {make}({self.series!r}, {length})",
            f"readouts = qrc.readouts_over_seeds(source, series, {shots}, {self.cycles(shots)}, "
            f"{seeds}, **options)",
            f"trade = qrc.budget_trade(source, series, {self.budget}, {self.traded}, {seeds}, "
            f"stride={STRIDE}, **options)",
            'print(trade.nrmse.mean("realization").to_pandas())',
        ]


def _fill(key: Any, one: Callable[[int], xr.Dataset], count: int) -> Iterator[xr.Dataset]:
    """Ever larger ensembles, starting with the realizations that the cache holds."""

    def shared(realization: int) -> xr.Dataset:
        return cache.shared((key, realization), lambda: one(realization))

    members = {r: known for r in range(count) if (known := cache.peek((key, r))) is not None}
    if members:
        yield stack(members)
    for realization, result in spread(shared, sorted({*range(count)} - {*members})):
        members[realization] = result
        yield stack(members)


def _stored(record: Record, target: Floats, options: Pairs, **attrs: str) -> xr.Dataset:
    result = compare_readouts(record, target, **dict(options))
    return result.expand_dims(realization=[0]).assign_attrs(attrs)


class Sight(NamedTuple):
    """Who looks at the stored runs, and when: they may grow while another tab is open."""

    is_owner: bool
    opening: int


def run_readouts(run_id: str, sight: Sight, options: Pairs) -> xr.Dataset:
    run = hardware.load_run(run_id, owner=sight.is_owner)
    if run.cycles_done < fewest_cycles():
        raise ValueError(
            f"This run has measured {run.cycles_done} cycles, and comparing readouts needs at "
            f"least {fewest_cycles()}. Make a longer one in the Hardware tab."
        )
    origin = f"{'rehearsal' if run.is_rehearsal else 'device'}: {run.setup.backend}"
    task = run.experiment.task
    series = "the previous input" if task == MEMORY else f"the next value of {task}"
    return _stored(run.record(), run.target, options, origin=origin, predicts=series)


def file_readouts(
    file: UploadedFile, target_file: UploadedFile | None, options: Pairs
) -> xr.Dataset:
    record, target, name = read_record(file.open(), max_bytes=MAX_UNPACKED_BYTES)
    if target_file is not None:
        target = read_target(target_file.open(), max_bytes=MAX_UNPACKED_BYTES)
    if target is None:
        raise ValueError(
            f"{file.name} holds {len(record):,} cycles of shots, but no target. Upload a .npy "
            f"file with {len(record):,} labels, one for each cycle."
        )
    series = target_file.name if target_file else f"the array {name[:40]!r}"
    return _stored(record, target, options, origin=f"from {file.name}", predicts=series)


def stored_as_python(own: Any) -> list[str]:
    if own.source == "hardware":
        lines = [
            "from qrc_core import hardware",
            f"run = hardware.load_run({own.run!r})",
            "record, target = run.record(), run.target",
        ]
    else:
        lines = [f"record, target, _ = qrc.read_record({own.file.name!r})"]
        if own.target_file:
            lines.append(f"target = qrc.read_target({own.target_file.name!r})")
    return [*lines, "readouts = qrc.compare_readouts(record, target, **options)"]


def run_titles(sight: Sight) -> dict[str, str]:
    """The ids of the runs with shots that this visitor may see, by title."""
    titles: dict[str, str] = {}
    for run in hardware.list_runs(owner=sight.is_owner, limit=LISTED_RUNS):
        if run.cycles_done:
            titles[run.title + f" ({run.id[-4:]})" * (run.title in titles)] = run.id
    return titles

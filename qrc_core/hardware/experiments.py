"""What a device is asked to do: a feedback loop of one job a cycle, or one job with no feedback."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from qrc_core import checks
from qrc_core.capacity import RecallTask
from qrc_core.checks import Floats
from qrc_core.ensemble_reservoir import BASES, EnsembleReservoir
from qrc_core.forecast_task import Scaler
from qrc_core.forecasting import forecast_features, forecast_inputs
from qrc_core.grid import to_coordinate
from qrc_core.readout import nrmse
from qrc_core.reservoir import Reservoir
from qrc_core.shot_records import Record, shot_averages
from qrc_core.shot_studies import next_value_task
from qrc_core.shots import compare_readouts, fewest_cycles
from qrc_core.signals import SIGNALS, signal
from qrc_core.split import Split

if TYPE_CHECKING:
    from qiskit import QuantumCircuit

# Memory at N = 4 depends much on the draw of U_res. This seed has one that shows it.
PRESET = Reservoir(n_qubits=4, a_in=1.5, a_fb=1.0, shots=1024, noise="sampled", layers=3, seed=4)
PRESET_CYCLES = 100
PAPER_CYCLES, PAPER_SHOTS = 333, 18  # Baumann et al.: 12,000 executions over two bases
MEMORY, OWN_SERIES = "memory", "own series"
IDEAL, DEFAULT_BACKEND = "aer", "fake_fez"
HORIZONS = (1, 2, 3, 4, 5)
FEWEST_SCORED = 20
MAX_CYCLES = 10_000
MAX_EXECUTIONS = 10_000_000  # IBM's limit for one job
MAX_RECORD = 500_000_000  # measured bits in one run


class Score(NamedTuple):
    """R² by delay, or NRMSE by horizon or by method, beside what no skill would reach."""

    metric: str
    dimension: str
    labels: list[Any]
    values: Floats
    baseline: Floats


def is_rehearsal(backend: str) -> bool:
    return backend == IDEAL or backend.startswith("fake_")


def split_of(cycles: int) -> Split:
    """A tenth to warm up, then 60% to train and 30% to test.

    >>> split_of(30)
    Split(warmup=3, train=18, test=9)
    """
    warmup, test = cycles // 10, 3 * cycles // 10
    return Split(warmup, cycles - warmup - test, test)


def _series(task: str | ArrayLike, length: int) -> tuple[str, Floats]:
    if isinstance(task, str):
        return task, signal(checks.choice("task", task, SIGNALS), length)
    values = checks.vector("series", task)
    if len(values) < length:
        raise ValueError(
            f"The series has {len(values):,} values, and this many cycles need {length:,}."
        )
    return OWN_SERIES, values[:length]


@dataclass(frozen=True, eq=False)
class Experiment(ABC):
    """Settings and inputs. ``series`` holds the scaled inputs, then the last cycles' targets."""

    kind: ClassVar[str]
    reservoir: Any
    cycles: int
    shots: int
    task: str
    series: Floats = field(repr=False)

    def __post_init__(self) -> None:
        if self.executions > MAX_EXECUTIONS:
            checks.refuse("the executions of a job", f"at most {MAX_EXECUTIONS:,}", self.executions)
        if (bits := self.cycles * self.shots * len(self.features)) > MAX_RECORD:
            checks.refuse("cycles × shots × features", f"at most {MAX_RECORD:,}", bits)

    @property
    def inputs(self) -> Floats:
        return self.series[: self.cycles]

    @property
    def target(self) -> Floats:
        """A label for each cycle: the next value of a series, or the memory task's last input."""
        if self.task == MEMORY:
            return np.concatenate([[0.5], self.inputs[:-1]])
        return self.series[1 : self.cycles + 1]

    @property
    def cycles_per_job(self) -> int:
        return self.cycles // self.jobs

    @property
    def executions(self) -> int:
        """How often one job runs a circuit."""
        bases = len(self.features) // self.reservoir.n_qubits
        return bases * self.cycles_per_job * self.shots

    @property
    def summary(self) -> str:
        names = {"n_qubits": "N"} | {n: n for n in ("a_in", "a_fb", "delays", "layers", "depth")}
        own = asdict(self.reservoir)
        own |= {"delays": to_coordinate("delays", own["delays"])} if "delays" in own else {}
        settings = [
            f"{symbol} = {own[name]}".removesuffix(".0")
            for name, symbol in names.items()
            if name in own
        ]
        return f"{self.task}, {self.cycles:,} cycles; {', '.join(settings)}, seed {own['seed']}"

    def to_plain(self) -> dict[str, Any]:
        return {"kind": self.kind, **asdict(self), "series": self.series.tolist()}

    @staticmethod
    def from_plain(plain: dict[str, Any]) -> Experiment:
        fields = {**plain, "series": checks.vector("series", plain["series"])}
        is_single = fields.pop("kind") == SingleJob.kind
        fields["reservoir"] = (EnsembleReservoir if is_single else Reservoir)(**plain["reservoir"])
        return (SingleJob if is_single else FeedbackLoop)(**fields)

    @property
    @abstractmethod
    def jobs(self) -> int: ...

    @property
    @abstractmethod
    def features(self) -> list[str]:
        """The observables, with qubits counted from 1."""

    @abstractmethod
    def circuits(self) -> list[QuantumCircuit]:
        """The circuits of one job, without measurements."""

    @abstractmethod
    def next_angles(self, z: Floats) -> Floats:
        """The parameter rows of the job that follows the measured cycles ``z``."""

    @abstractmethod
    def ideal(self, z: Floats) -> Floats:
        """Exact values for the very angles that the measured cycles ``z`` were run with."""

    @abstractmethod
    def simulate(self, repeats: int) -> Any:
        """What ``score`` takes, for each of several runs that differ only in their shot noise."""

    @abstractmethod
    def score(self, measured: Any) -> Score | None:
        """The score of a shot record. None if it has too few cycles."""


@dataclass(frozen=True, eq=False)
class FeedbackLoop(Experiment):
    """The reservoir of Kobayashi et al. Each job's angles come from the jobs before it."""

    kind: ClassVar[str] = "feedback"
    reservoir: Reservoir
    realization: int = 0
    was_haar: bool = False

    @classmethod
    def of(
        cls,
        reservoir: Reservoir = PRESET,
        cycles: int = PRESET_CYCLES,
        task: str | ArrayLike = MEMORY,
        realization: int = 0,
    ) -> FeedbackLoop:
        """``task`` is "memory", a signal's name, or a series whose first values are forecast.

        A Haar U_res needs thousands of gates from N = 6 on, so a layered one takes its place.

        >>> FeedbackLoop.of(replace(PRESET, layers=None), cycles=30).reservoir.layers
        3
        """
        if not isinstance(reservoir, Reservoir):
            checks.refuse("reservoir", "a Reservoir", reservoir)
        shots = checks.integer("shots", reservoir.shots, 1, MAX_EXECUTIONS, or_else=" on a device")
        realization = checks.integer("realization", realization, 0)
        is_memory = isinstance(task, str) and task == MEMORY
        cycles = checks.integer("cycles", cycles, 1 if is_memory else FEWEST_SCORED, MAX_CYCLES)
        if is_memory:
            name, series = MEMORY, reservoir.random_input(cycles, realization)
        else:
            name, values = _series(task, cycles + max(HORIZONS))
            split = split_of(cycles)
            forecast_inputs(values, HORIZONS, split=split)  # refuses what cannot be scored
            series = Scaler.of(values[: split.test_start]).scale(values)
        layered = replace(reservoir, noise="sampled", layers=reservoir.layers or PRESET.layers)
        return cls(layered, cycles, shots, name, series, realization, reservoir.layers is None)

    @property
    def jobs(self) -> int:
        return self.cycles

    @property
    def features(self) -> list[str]:
        return [f"Z{qubit + 1}" for qubit in range(self.reservoir.n_qubits)]

    def circuits(self) -> list[QuantumCircuit]:
        return [self.reservoir.circuit(self.realization)]

    def _angles(self, z: Floats, cycles: int) -> Floats:
        return self.reservoir.angles(self.inputs[:cycles], z, realization=self.realization)

    def next_angles(self, z: Floats) -> Floats:
        return self._angles(z, len(z) + 1)[-1:]

    def ideal(self, z: Floats) -> Floats:
        return self.reservoir.expectations(self._angles(z, len(z)), self.realization)

    def simulate(self, repeats: int) -> Floats:
        # The repeats follow one another on one noise stream; the warm-up washes out the joins.
        z = self.reservoir.run(np.tile(self.inputs, repeats), realization=self.realization)
        return z.reshape(repeats, self.cycles, -1)

    def score(self, measured: NDArray[Any]) -> Score | None:
        """Takes a shot record, or its averages."""
        if (cycles := len(measured)) < FEWEST_SCORED:
            return None
        z, split = shot_averages(measured) if measured.ndim == 3 else measured, split_of(cycles)
        if self.task == MEMORY:
            # Delays beyond the warm-up cost training cycles, which a short run cannot spare.
            last = min(max(5, self.reservoir.delays[-1] + 1), max(3, cycles // 5))
            r2 = RecallTask(self.inputs, split, last).score(np.asarray(z, float))
            chance = np.full(last + 1, 1 / (split.test - 1))
            return Score("r2", "delay", list(range(last + 1)), r2, chance)
        errors = forecast_features(z, self.series, HORIZONS, split=split).nrmse.values
        test = np.arange(split.test_start, cycles)
        persistence = nrmse(self.series[test[:, None] + HORIZONS], self.series[test, None])
        return Score("nrmse", "horizon", list(HORIZONS), errors, persistence)


@dataclass(frozen=True, eq=False)
class SingleJob(Experiment):
    """The reservoir of Baumann et al. It has no feedback, so all cycles go out together."""

    kind: ClassVar[str] = "ensemble"
    reservoir: EnsembleReservoir

    @classmethod
    def of(
        cls,
        reservoir: EnsembleReservoir | None = None,
        cycles: int = PAPER_CYCLES,
        task: str | ArrayLike = "mackey-glass",
        shots: int = PAPER_SHOTS,
    ) -> SingleJob:
        """Predict the next value of a signal or a series, with ``shots`` in each basis.

        >>> SingleJob.of().executions
        11988
        """
        if not isinstance(reservoir, EnsembleReservoir | None):
            checks.refuse("reservoir", "an EnsembleReservoir", reservoir)
        cycles = checks.integer("cycles", cycles, fewest_cycles(), MAX_CYCLES)
        shots = checks.integer("shots", shots, 1, MAX_EXECUTIONS)
        name, values = _series(task, cycles + 1)
        inputs, target = next_value_task(values, cycles)
        series = np.append(inputs, target[-1])
        return cls(reservoir or EnsembleReservoir(), cycles, shots, name, series)

    @property
    def jobs(self) -> int:
        return 1

    @property
    def features(self) -> list[str]:
        qubits = range(self.reservoir.n_qubits)
        return [f"{basis.upper()}{qubit + 1}" for basis in BASES for qubit in qubits]

    def circuits(self) -> list[QuantumCircuit]:
        return [self.reservoir.circuit(basis) for basis in BASES]

    def next_angles(self, z: Floats) -> Floats:
        return self.reservoir.angles(self.inputs)

    def ideal(self, z: Floats) -> Floats:
        return self.reservoir.expectations(self.inputs)

    def simulate(self, repeats: int) -> Record:
        repeats = max(2, min(repeats // 2, 200_000 // self.executions))  # scoring reads every shot
        record = self.reservoir.record(np.tile(self.inputs, repeats), self.shots)
        return record.reshape(repeats, self.cycles, self.shots, -1)

    def score(self, measured: Record) -> Score | None:
        if not len(measured):
            return None
        result = compare_readouts(measured, self.target)
        methods = result.method.values.tolist()
        persistence = np.full(len(methods), float(result.persistence))
        return Score("nrmse", "method", methods, result.nrmse.values, persistence)

"""One series as a forecasting task: its split, its scaling, its targets and its scores."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Protocol

import numpy as np

from qrc_core.checkpoints import checkpoint
from qrc_core.checks import Floats
from qrc_core.split import Split
from qrc_core.training import Rows, Training

CHUNK = 2048  # cycles whose features are held at once
MIN_TRAINING_ROWS = 4  # with a split that the caller chose
MIN_FITTED_ROWS, MIN_SCORED_ROWS = 20, 8  # with one that is chosen for them
TEST_BLOCKS = 16
SHORT_WARMUP = 100


class Source(Protocol):
    """Turns inputs into features, going on where it stopped. ``Simulation`` is one."""

    def advance(self, inputs: Floats) -> Floats:
        """Features with shape (candidate, cycle, feature)."""


def warmup_for(length: int) -> int:
    default = Split()
    return default.warmup if length >= default.cycles else min(SHORT_WARMUP, length // 10)


def _short_split(length: int, horizon: int) -> Split | None:
    test_start = 7 * length // 10
    warmup = min(SHORT_WARMUP, length // 10)
    train, test = test_start - warmup, length - test_start
    if train - horizon < MIN_FITTED_ROWS or test - horizon < MIN_SCORED_ROWS:
        return None
    return Split(warmup, train, test)


def split_for(length: int, horizon: int) -> Split:
    """The split of a series of ``length`` values, forecast up to ``horizon`` steps ahead.

    >>> split_for(4520, 20), split_for(1000, 20)
    (Split(warmup=500, train=2000, test=2000), Split(warmup=100, train=600, test=300))
    """
    default = Split()
    half = (length - horizon - default.warmup) // 2
    if half >= default.train and half - horizon >= MIN_FITTED_ROWS:
        return Split(default.warmup, half, half)
    if split := _short_split(length, horizon):
        return split
    needed = next(n for n in count(max(length, 3 * horizon)) if _short_split(n, horizon))
    raise ValueError(
        f"The series is too short: it has {length:,} values, and forecasting {horizon:,} "
        f"{'step' if horizon == 1 else 'steps'} ahead needs at least {needed:,}."
    )


@dataclass(frozen=True)
class Scaler:
    """Maps the values that it was made from onto [0, 1], and clips nothing."""

    low: float
    span: float

    @classmethod
    def of(cls, values: Floats) -> "Scaler":
        return cls(float(values.min()), float(values.max()) - float(values.min()))

    def scale(self, values: Any) -> Any:
        return (values - self.low) / self.span

    def restore(self, scaled: Any) -> Any:
        return scaled * self.span + self.low


class ForecastTask:
    """At cycle k, predict s_{k+h} for each horizon h, having learnt from ``series[:known]`` alone.

    With ``difference``, models read s_k − s_{k−1} and predict s_{k+h} − s_k.
    """

    def __init__(
        self, series: Floats, horizons: tuple[int, ...], warmup: int, known: int, difference: bool
    ) -> None:
        self.horizons, self.known, self.difference = np.array(horizons), known, difference
        rows = known - warmup - max(horizons)  # the later rows' targets are not known yet
        if rows < MIN_TRAINING_ROWS:
            raise ValueError(
                f"train must be at least {max(horizons) + MIN_TRAINING_ROWS:,} cycles to forecast "
                f"{max(horizons):,} ahead; got {known - warmup:,}"
            )
        self._edges = (warmup, warmup + 3 * rows // 4, warmup + rows)
        self.scaler = Scaler.of(series[:known])
        if self.scaler.span == 0:
            raise ValueError(
                f"The series is constant: its first {known:,} values, which the models learn "
                f"from, all equal {series[0]:g}."
            )
        reach = float(series.max()) - float(series.min())
        if not reach / self.scaler.span < 1e100:
            raise ValueError("The series' values are too far apart to compute with.")
        self.scaled = self.inputs = self.scaler.scale(series)
        if difference:
            steps = np.diff(self.scaled)
            found = Scaler.of(steps[: known - 1])
            # A ramp's steps differ by round-off alone, which must not be scaled up.
            self._step_scaler = found if found.span > 1e-12 else Scaler(found.low, 1.0)
            self.inputs = self._step_scaler.scale(np.concatenate([steps[:1], steps]))

    def input_after(self, last: Floats, value: Floats) -> Floats:
        """What a model reads when the scaled series moves from ``last`` to ``value``."""
        return self._step_scaler.scale(value - last) if self.difference else value

    def future(self, span: slice) -> Floats:
        """The scaled s_{k+h}, as (cycle, horizon). NaN beyond the end of the series."""
        steps = self.horizons[:, None] + np.arange(span.start, span.stop)
        values = self.scaled.take(steps, mode="clip")
        values[steps >= len(self.scaled)] = np.nan
        return values.T

    def level(self, span: slice) -> Floats | float:
        """What a readout's output is added to."""
        return self.scaled[span, None] if self.difference else 0.0

    def features(self, source: Source, start: int, stop: int) -> Iterator[tuple[slice, Floats]]:
        for first in range(start, stop, CHUNK):
            checkpoint()
            span = slice(first, min(first + CHUNK, stop))
            yield span, source.advance(self.inputs[span])

    def train(self, source: Source) -> tuple[list[Training], Floats]:
        """Drive a fresh source through the known values.

        Returns each candidate's training rows, and its features at the last known cycle.
        """
        blocks: list[list[Rows]] = []
        for block, edges in enumerate(
            zip((0, *self._edges), (*self._edges, self.known), strict=True)
        ):
            for span, features in self.features(source, *edges):
                if block not in (1, 2):  # the warm-up, or rows without known targets
                    continue
                blocks = blocks or [
                    [Rows(own[0].copy(), len(self.horizons)) for own in features] for _ in range(2)
                ]
                targets = self.future(span) - self.level(span)
                for rows, own in zip(blocks[block - 1], features, strict=True):
                    checkpoint()
                    rows.add(own, targets)
        return list(map(Training, *blocks)), features[:, -1]


class TestBlock:
    """The cycles on which forecasts are scored. A horizon counts those whose target exists."""

    __test__ = False  # not a test class, whatever pytest makes of the name

    def __init__(self, task: ForecastTask, cycles: int, trace: int, details: bool) -> None:
        self.task, self.trace, self.details = task, trace, details
        self.start, self.stop = task.known, task.known + cycles
        targets = [task.scaled[self.start + h : self.stop + h] for h in task.horizons]
        self.counts = np.array([len(target) for target in targets])
        if self.counts.min() < 2 or len(task.scaled) < self.stop:
            needed = max(self.stop, self.start + task.horizons.max() + 2)
            raise ValueError(
                f"The series is too short: it has {len(task.scaled):,} values, and this split "
                f"with these horizons needs at least {needed:,}."
            )
        if any(np.ptp(target) == 0 for target in targets):
            raise ValueError(
                f"The series is constant over the test block, from value {self.start + 1:,} on, "
                "so there is no variation to score a forecast against."
            )
        self.power = np.array([np.square(target).mean() for target in targets])
        self.variance = np.array([target.var() for target in targets])
        self.block_length = math.ceil(cycles / TEST_BLOCKS)
        self.n_blocks = math.ceil(cycles / self.block_length)


class Tally:
    """Adds up one model's errors, as its scaled predictions of the test block come in."""

    def __init__(self, test: TestBlock) -> None:
        self._test = test
        self._sums = np.zeros((test.n_blocks, len(test.counts)))
        self._last = np.empty((test.trace, len(test.counts)))

    def add(self, span: slice, prediction: Floats, target: Floats) -> None:
        test = self._test
        squares = np.square(prediction - target)
        if span.stop + test.task.horizons.max() > len(test.task.scaled):
            squares[np.isnan(target)] = 0
        blocks = (np.arange(span.start, span.stop) - test.start) // test.block_length
        starts = np.flatnonzero(np.diff(blocks, prepend=-1))
        self._sums[blocks[starts]] += np.add.reduceat(squares, starts)
        if (end := span.stop - (test.stop - test.trace)) > 0:
            self._last[max(end - len(prediction), 0) : end] = prediction[-end:]

    def scores(self) -> dict[str, Floats]:
        test = self._test
        shares = self._sums / test.counts
        mse = shares.sum(axis=0)
        scores = {"nmse": mse / test.power, "nrmse": np.sqrt(mse / test.variance)}
        if test.trace:
            scores["prediction"] = test.task.scaler.restore(self._last)
        if test.details:
            scores["block_error"] = shares / test.variance
        return scores

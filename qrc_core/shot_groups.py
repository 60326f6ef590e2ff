"""Groups of shots as training rows, reduced to their moments without ever forming the rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qrc_core.checkpoints import checkpoint
from qrc_core.checks import Floats
from qrc_core.kernels import managed_kernel
from qrc_core.shot_records import Record

STRIPE = 256  # groups filtered side by side; their delay lines stay in cache
STEP_OPERATIONS = 50_000_000  # between checkpoints


def group_edges(shots: int, size: int) -> NDArray[np.int64]:
    """Boundaries of the fewest near-equal groups of at most ``size`` shots, larger ones first."""
    count = -(-shots // size)
    groups = np.arange(count + 1, dtype=np.int64)
    return groups * (shots // count) + np.minimum(groups, shots % count)


def candidate_sizes(shots: int) -> list[int]:
    """The group sizes that ``split`` chooses from: the divisors between 1 and ``shots``.

    A prime has none, so it is halved again and again into near-equal groups.

    >>> candidate_sizes(18), candidate_sizes(17), candidate_sizes(2)
    ([2, 3, 6, 9], [2, 3, 5, 9], [1])
    """
    small = [size for size in range(2, math.isqrt(shots) + 1) if shots % size == 0]
    divisors = {*small, *(shots // size for size in small)}
    halves = {-(-shots >> times) for times in range(1, (shots - 1).bit_length())}
    return sorted(divisors or halves or [1])


@dataclass(frozen=True)
class DelayLine:
    """The readout's memory: r_t = (1 − leak)·r_{t−1} + leak·m_t from zero, and its last values."""

    leak: float
    lags: int

    def __call__(self, values: Floats) -> Floats:
        """(cycle, feature) → (cycle, lag × feature), the newest lag first."""
        stacked = np.zeros((len(values), self.lags, values.shape[1]))
        filtered = _leaky(np.ascontiguousarray(values), self.leak)
        for lag in range(min(self.lags, len(values))):
            stacked[lag:, lag] = filtered[: len(values) - lag]
        return stacked.reshape(len(values), -1)


class Rows(NamedTuple):
    """All that least squares needs to know about the training rows of a span of cycles."""

    per_cycle: int
    means: Floats  # (cycle, column): the mean of each cycle's rows
    covariance: Floats  # C_k: of the rows about their cycle's mean, averaged over the cycles


def grouped_rows(
    record: Record, averages: Floats, size: int, line: DelayLine, start: int, stops: Sequence[int]
) -> list[Rows]:
    """The rows of groups of ``size`` shots, for the cycles from ``start`` to each of ``stops``.

    ``averages`` (cycle, feature) is the record's mean over shots. The cost is that of one block
    row of C_k, since the other blocks repeat it but for the ends of the span.
    """
    edges = group_edges(record.shape[1], size)
    count, ends, last = len(edges) - 1, [start, *stops], max(stops)
    features, columns = record.shape[2], record.shape[2] * line.lags
    scatter = {end: np.zeros((columns, columns)) for end in ends}
    first_block = {end: np.zeros((columns, features)) for end in ends}
    surplus = np.zeros((last, features))  # unequal groups do not average to the full mean
    for first in range(0, count * (count > 1), STRIPE):
        stripe = edges[first : first + STRIPE + 1]
        ring, products = np.zeros((columns, len(stripe) - 1)), np.zeros((columns, features))
        work = (ring.size + 2 * (stripe[-1] - stripe[0]) // features + 100) * features
        cycle = 0
        for end in sorted({*ends, *range(0, last, max(1, STEP_OPERATIONS // work))}):
            checkpoint()
            _scan(record, averages, stripe, line.leak, cycle, end, ring, products, surplus)
            cycle = end
            if end in scatter:
                newest_first = (end - 1 - np.arange(line.lags)) % line.lags
                window = ring.reshape(line.lags, features, -1)[newest_first].reshape(ring.shape)
                scatter[end] += window @ window.T
                first_block[end] += products
    for end in scatter:
        _extend_blocks(first_block[end], scatter[end])
    means, offsets = line(averages[:last] + surplus / count), line(surplus / count)
    rows = []
    for stop in stops:
        about_average = (scatter[stop] - scatter[start]) / count
        covariance = about_average - offsets[start:stop].T @ offsets[start:stop]
        rows.append(Rows(count, means[start:stop], covariance / (stop - start)))
    return rows


def _extend_blocks(first_block: Floats, last_cycle: Floats) -> None:
    """Turn the last cycle's scatter, in place, into the sum over all cycles up to it.

    One lag further back, the same sum lacks only its last term.
    """
    features, lacking = first_block.shape[1], last_cycle.copy()
    total = last_cycle
    total[:, :features], total[:features] = first_block, first_block.T
    for row in range(features, len(total), features):
        above = np.s_[row - features : row, :-features]
        total[row : row + features, features:] = total[above] - lacking[above]


@managed_kernel
def _leaky(values: Floats, leak: float) -> Floats:
    filtered = leak * values
    for cycle in range(1, len(values)):
        for feature in range(values.shape[1]):
            filtered[cycle, feature] += (1 - leak) * filtered[cycle - 1, feature]
    return filtered


@managed_kernel
def _scan(
    record: Record,
    averages: Floats,
    edges: NDArray[np.int64],
    leak: float,
    start: int,
    stop: int,
    ring: Floats,
    products: Floats,
    surplus: Floats,
) -> None:
    """Carry a stripe of groups through more cycles.

    ``ring`` (lag × feature, group) holds each group's filtered deviation from the full average,
    with cycle t at lag t % lags. ``products`` (lag × feature, feature) sums the newest
    deviations times those of each lag, and ``surplus`` (cycle, feature) the unfiltered ones.
    """
    features, groups = record.shape[2], len(edges) - 1
    lags, product = len(ring) // features, np.empty_like(products)
    shares = 1 / (edges[1:] - edges[:-1])
    for cycle in range(start, stop):
        now, before = cycle % lags * features, (cycle - 1) % lags * features
        shots = record[cycle]
        for feature in range(features):
            new, old, total = ring[now + feature], ring[before + feature], 0.0
            average = averages[cycle, feature]
            for group in range(groups):
                ones = 0
                for shot in range(np.uint64(edges[group]), np.uint64(edges[group + 1])):
                    ones += shots[shot, feature]
                deviation = ones * shares[group] - average
                new[group] = (1 - leak) * old[group] + leak * deviation
                total += deviation
            surplus[cycle, feature] += total
        np.dot(ring, ring[now : now + features].T, product)
        for row in range(len(ring)):
            source = (cycle - row // features) % lags * features + row % features
            for feature in range(features):
                products[row, feature] += product[source, feature]

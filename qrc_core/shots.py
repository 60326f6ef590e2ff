"""Five ways to train a linear readout on the same shots (Baumann et al., arXiv:2604.28160)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from qrc_core import checks
from qrc_core.checkpoints import checkpoint
from qrc_core.checks import Floats
from qrc_core.readout import ROUND_OFF, Readout, nrmse
from qrc_core.resources import one_blas_thread, require_memory
from qrc_core.shot_groups import DelayLine, Rows, candidate_sizes, grouped_rows
from qrc_core.shot_records import Record, checked_record, shot_averages
from qrc_core.sweep import package_version

METHODS = ("ev", "raw", "split", "ev-dup", "cov-ev")
RIDGES = 10.0 ** np.arange(-6, 6.5, 0.5)
ALPHAS = (0.0, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)
WASHOUT = 30
TRAIN_SHARE, FIT_SHARE = 0.7, 0.75
MAX_COLUMNS = 4000  # features × lags


class Blocks(NamedTuple):
    """Where a record is cut in time, before any shot is grouped."""

    washout: int
    validation_start: int
    test_start: int

    @classmethod
    def of(cls, cycles: int, washout: int = WASHOUT) -> "Blocks":
        test_start = washout + int(TRAIN_SHARE * (cycles - washout))
        return cls(washout, washout + int(FIT_SHARE * (test_start - washout)), test_start)


def fewest_cycles(washout: int = WASHOUT, horizon: int = 1) -> int:
    """The shortest record with two cycles each to train, validate and test on."""
    for cycles in count(washout + 8 + int((horizon - 1) / (TRAIN_SHARE * FIT_SHARE))):
        if Blocks.of(cycles, washout).validation_start - washout > horizon:
            break
    return cycles


def require_cycles(cycles: int, washout: int = WASHOUT, horizon: int = 1) -> None:
    if cycles < (fewest := fewest_cycles(washout, horizon)):
        raise ValueError(
            f"A record needs at least {fewest:,} cycles: {washout:,} to wash out, and the rest to "
            f"train, validate and test on; got {cycles:,}. Its shape is (cycles, shots, features)."
        )


def fit_rows(rows: Rows, target: Floats, ridges: Floats, penalty: Floats | None = None) -> Readout:
    """Ridge regression on standardized rows from their moments, one output for each ridge.

    The summed loss of the rows is, per row, the loss of their cycle means plus wᵀC_k·w.
    ``penalty`` adds to C_k in the loss but not in the standardization. Shot noise keeps these
    normal equations well conditioned, unlike those of exact features.
    """
    checkpoint()
    cycles, center, offset = len(target), rows.means.mean(axis=0), target.mean()
    centered = rows.means - center
    covariance = centered.T @ centered / cycles + rows.covariance
    spread = np.sqrt(covariance.diagonal().clip(0))
    scale = np.divide(1, spread, np.zeros_like(spread), where=spread > ROUND_OFF)[:, None]
    matrix = scale * (covariance if penalty is None else covariance + penalty) * scale.T
    moments = scale * (centered.T @ (target - offset) / cycles)[:, None]
    weights = _solve(matrix, moments, ridges / (cycles * rows.per_cycle))
    return Readout(center, scale * weights, np.full(len(ridges), offset))


def _solve(matrix: Floats, moments: Floats, shifts: Floats) -> Floats:
    """(matrix + shift·I)⁻¹·moments for each shift, with the least norm where that is singular."""
    if len(shifts) == 1 and shifts[0] > 1e-9 * matrix.trace():  # safely definite, and quicker
        return np.linalg.solve(matrix + shifts[0] * np.eye(len(matrix)), moments)
    values, directions = np.linalg.eigh(matrix)
    real = values > values[-1] * len(values) * np.finfo(float).eps
    return directions[:, real] @ (directions[:, real].T @ moments / (values[real, None] + shifts))


class _Score(NamedTuple):
    """A readout with its ridge tuned, and what it does on the test block."""

    validation_nrmse: float
    nrmse: float
    group_size: int
    ridge: float
    alpha: float
    prediction: Floats


@dataclass(frozen=True)
class _Task:
    """Pairs of ``Rows`` are those before the validation block and those before the test block."""

    features: Floats  # the full averages, which make every prediction
    target: Floats
    blocks: Blocks
    ridges: Floats

    def _predict(self, rows: Rows, ridges: Floats, penalty: Floats | None, span: slice) -> Floats:
        target = self.target[self.blocks.washout :][: len(rows.means)]
        return fit_rows(rows, target, ridges, penalty).predict(self.features[span])

    def validate(self, rows: Rows, ridges: Floats, penalty: Floats | None = None) -> Floats:
        span = slice(self.blocks.validation_start, self.blocks.test_start)
        return nrmse(self.target[span, None], self._predict(rows, ridges, penalty, span))

    def test(
        self, rows: Rows, errors: Floats, size: int, alpha: float = 0, penalty: Floats | None = None
    ) -> _Score:
        """Refit with the ridge of the lowest validation error."""
        best, span = errors.argmin(), slice(self.blocks.test_start, None)
        prediction = self._predict(rows, self.ridges[[best]], penalty, span)[:, 0]
        error = float(nrmse(self.target[span], prediction))
        return _Score(errors[best], error, size, self.ridges[best], alpha, prediction)

    def grouped(self, rows: Sequence[Rows], size: int) -> _Score:
        return self.test(rows[1], self.validate(rows[0], self.ridges), size)

    def duplicated(self, ev: Sequence[Rows], shots: int, sizes: Sequence[int]) -> _Score:
        copies = -(-shots // np.array(sizes))
        # Repeating every row only divides the ridge, so one factorization serves all sizes.
        errors = self.validate(ev[0], (self.ridges / copies[:, None]).ravel())
        errors = errors.reshape(len(sizes), -1)
        best = _first_lowest(errors.min(axis=1))
        return self.test(ev[1]._replace(per_cycle=copies[best]), errors[best], sizes[best])

    def penalized(self, ev: Sequence[Rows], raw: Sequence[Rows]) -> _Score:
        shots = raw[0].per_cycle
        early, late = (rows.covariance * shots / max(shots - 1, 1) for rows in raw)
        errors = np.array([self.validate(ev[0], self.ridges, alpha * early) for alpha in ALPHAS])
        best = _first_lowest(errors.min(axis=1))
        return self.test(ev[1], errors[best], shots, ALPHAS[best], ALPHAS[best] * late)


def _first_lowest(errors: ArrayLike) -> int:
    """Round-off must not break a tie."""
    errors = np.asarray(errors)
    return int(np.argmax(errors <= errors.min() * (1 + 1e-12)))


def _checked_target(target: ArrayLike, cycles: int, blocks: Blocks) -> Floats:
    values = checks.vector("target", target)
    if len(values) != cycles:
        raise ValueError(
            f"target must have one value for each of the record's {cycles:,} cycles; got "
            f"{len(values):,}. A record's shape is (cycles, shots, features)."
        )
    for name, span in (
        ("validation", range(blocks.validation_start, blocks.test_start)),
        ("test", range(blocks.test_start, cycles)),
    ):
        if values[span].min() == values[span].max():
            raise ValueError(
                f"target must vary within the {name} block, cycles {span[0]:,} to {span[-1]:,}, "
                "since NRMSE divides by its standard deviation"
            )
    return values


def _scores(
    record: Record, averages: Floats, task: _Task, line: DelayLine, sizes: list[int], horizon: int
) -> tuple[list[_Score], list[_Score]]:
    """The score of each method, and of each group size from 1 to the shot count."""
    shots, (start, *ends) = record.shape[1], task.blocks
    stops = [end - horizon + 1 for end in ends]
    extremes, curve = {}, {}
    for size in sorted({1, *sizes, shots}):
        rows = grouped_rows(record, averages, size, line, start, stops)
        curve[size] = task.grouped(rows, size)
        if size in (1, shots):
            extremes[size] = rows
    chosen = sizes[_first_lowest([curve[size].validation_nrmse for size in sizes])]
    ev, raw = extremes[shots], extremes[1]
    controls = [task.duplicated(ev, shots, sizes), task.penalized(ev, raw)]
    return [curve[shots], curve[1], curve[chosen], *controls], list(curve.values())


def compare_readouts(
    record: ArrayLike,
    target: ArrayLike,
    leak: float = 0.2,
    lags: int = 10,
    ridge: float | None = None,
    *,
    group_sizes: Iterable[int] | None = None,
    washout: int = WASHOUT,
    horizon: int = 1,
) -> xr.Dataset:
    """Train five readouts on one shot record, and score them on its last 30%.

    ``ev`` averages each cycle's shots into one training row, ``raw`` makes a row of every shot,
    and ``split`` of every group of k shots, with k validated. ``ev-dup`` only repeats the averaged
    row, as a control, and ``cov-ev`` penalizes it with the covariance of single shots. All of them
    predict from the full average.

    Returns ``nrmse``, ``validation_nrmse``, ``group_size``, ``ridge`` and ``alpha`` by ``method``;
    ``curve`` and ``validation_curve``, the errors by group size ``k``; ``prediction`` and
    ``target`` on the test cycles; ``persistence``, the NRMSE of repeating the last known target;
    and ``rho_ev``, the training cycles for each weight. Splitting helps when that is small.
    Select with ``.sel({"method": "split"})``: xarray takes ``method=`` for an option of its own.

    Args:
        record: single shots as ±1 or 0/1, with shape (cycles, shots, features).
        target: the label of each cycle, already shifted.
        leak: r_t = (1 − leak)·r_{t−1} + leak·m_t for each shot index; 1 turns this off.
        lags: how many last values of r make a row; 1 turns this off.
        ridge: weight of ‖w‖² beside the summed squared error. None validates it for every method
            over the same values. The paper uses 10.
        group_sizes: what ``split`` and ``ev-dup`` choose from, instead of the proper divisors.
        washout: first cycles, on which nothing is trained.
        horizon: how far ahead the target lies. Persistence looks back as far, and training leaves
            out the cycles whose target is not yet known when the next block starts.

    The grouped rows are never formed: memory stays near the record's own size.

    >>> from qrc_core.ensemble_reservoir import EnsembleReservoir
    >>> series = 0.5 + 0.5 * np.sin(np.arange(101) / 4)
    >>> result = compare_readouts(EnsembleReservoir().record(series[:-1], 12), series[1:])
    >>> result.method.values.tolist(), result.k.values.tolist()
    (['ev', 'raw', 'split', 'ev-dup', 'cov-ev'], [1, 2, 3, 4, 6, 12])
    """
    if checks.number("leak", leak, 0, 1) == 0:
        checks.refuse("leak", "above 0 and at most 1, where 1 means no leaky memory", leak)
    line = DelayLine(float(leak), checks.integer("lags", lags, 1))
    ridges = RIDGES if ridge is None else np.array([checks.number("ridge", ridge, 0)])
    washout = checks.integer("washout", washout, 0, 10**12)
    horizon = checks.integer("horizon", horizon, 1, 10**12)
    record = checked_record(record)
    cycles, shots, features = record.shape
    require_cycles(cycles, washout, horizon)
    blocks = Blocks.of(cycles, washout)
    target = _checked_target(target, cycles, blocks)
    sizes = candidate_sizes(shots)
    if group_sizes is not None:
        sizes = sorted(checks.integers("group_sizes", group_sizes, 1, shots))
    if (columns := features * line.lags) > MAX_COLUMNS:
        checks.refuse("features × lags", f"at most {MAX_COLUMNS:,}", columns)
    needed = 8.0 * cycles * (7 * columns + len(ridges) * len(sizes)) + 130.0 * columns**2
    require_memory(needed + 32.0 * shots, "Use fewer lags or cycles.")

    # Squares of a target near 1e±200 would leave the float range. A power of two changes no bit.
    unit = np.ldexp(0.5, np.frexp(np.abs(target).max())[1])
    with one_blas_thread():
        averages = shot_averages(record)
        task = _Task(line(averages), target / unit, blocks, ridges)
        methods, curve = _scores(record, averages, task, line, sizes, horizon)
    test = np.arange(blocks.test_start, cycles)
    by_method = {
        name: ("method", [getattr(score, name) for score in methods])
        for name in ("nrmse", "validation_nrmse", "group_size", "ridge", "alpha")
    }
    return xr.Dataset(
        {
            **by_method,
            "curve": ("k", [score.nrmse for score in curve]),
            "validation_curve": ("k", [score.validation_nrmse for score in curve]),
            "prediction": (("method", "cycle"), [unit * score.prediction for score in methods]),
            "target": ("cycle", target[test]),
            "persistence": nrmse(task.target[test], task.target[test - horizon]),
            "rho_ev": TRAIN_SHARE * (cycles - washout) / columns,
        },
        coords={"method": list(METHODS), "k": [score.group_size for score in curve], "cycle": test},
        attrs={
            "analysis": "compare_readouts",
            **dict(zip(("cycles", "shots", "features"), record.shape, strict=True)),
            **blocks._asdict(),
            "leak": line.leak,
            "lags": line.lags,
            "fixed_ridge": "validated" if ridge is None else ridges[0],
            "group_sizes": sizes,
            "horizon": horizon,
            "qrc_version": package_version(),
        },
    )

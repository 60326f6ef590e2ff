"""Forecast readouts, fitted and validated in memory that does not grow with the series."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from qrc_core.checks import Floats
from qrc_core.readout import Readout, Regression

RIDGES = np.array([0.0, *np.logspace(-12, 2, 15)])
PUBLISHED_RIDGE = 1e-5


def _triangle(matrix: Floats) -> Floats:
    """R of a Fortran-ordered matrix's QR, which is overwritten."""
    size = min(matrix.shape)
    return np.triu(lapack.dgeqrt(min(size, 16), matrix, overwrite_a=True)[0][:size])


class Rows:
    """Any number of rows [1, features − origin, targets], kept as the R of their QR.

    R has the same least-squares fits and the same residual norms as the rows themselves.
    """

    def __init__(self, origin: Floats, n_targets: int) -> None:
        self.origin, self.count = origin, 0
        self._first_target = 1 + len(origin)
        self._r = np.empty((0, self._first_target + n_targets))

    def add(self, features: Floats, targets: Floats) -> None:
        kept = len(self._r)
        stack = np.empty((kept + len(features), self._r.shape[1]), order="F")
        stack[:kept] = self._r
        stack[kept:, 0] = 1
        np.subtract(features.T, self.origin[:, None], out=stack[kept:, 1 : self._first_target].T)
        stack[kept:, self._first_target :] = targets
        self._r, self.count = _triangle(stack), self.count + len(features)

    def joined(self, other: "Rows") -> "Rows":
        both = Rows(self.origin, self._r.shape[1] - self._first_target)
        both._r = _triangle(np.asfortranarray(np.vstack([self._r, other._r])))
        both.count = self.count + other.count
        return both

    def fit(self, ridges: Floats) -> Readout:
        """``Regression``'s readouts for ``ridges`` (choice, target), with the choices in a row."""
        n_features, choices = len(self.origin), len(ridges)
        means, centered = self._r[0, 1:] / self._r[0, 0], self._r[1 : self._first_target, 1:]
        # R's centered rows and their mirror images have the mean 0 and the rows' covariance.
        stand_in = np.vstack([centered, -centered]) * np.sqrt(len(centered) / self.count)
        regression = Regression(
            stand_in[:, :n_features], np.tile(stand_in[:, n_features:], choices)
        )
        weights = regression.solve(ridges.ravel() * len(stand_in) / self.count).weights
        offset = np.tile(means[n_features:], choices) - means[:n_features] @ weights
        return Readout(self.origin, weights, offset)

    def fit_as_published(self) -> Readout:
        """Kobayashi et al., Eq. 10: raw states, a penalized bias and a fixed ridge."""
        raw, targets = np.hsplit(self._r.copy(), [self._first_target])
        raw[:, 1:] += raw[:, :1] * self.origin
        gram = raw.T @ raw + PUBLISHED_RIDGE * np.eye(self._first_target)
        solution = np.asarray(np.linalg.solve(gram, raw.T @ targets), float)
        return Readout(self.origin, solution[1:], solution[0] + self.origin @ solution[1:])

    def mean_squared_errors(self, readout: Readout) -> Floats:
        """(choice, target), for readouts fitted on rows with the same origin."""
        design, targets = np.hsplit(self._r, [self._first_target])
        predicted = design @ np.vstack([readout.offset, readout.weights])
        errors = predicted.reshape(len(design), -1, targets.shape[1]) - targets[:, None]
        return np.einsum("rct,rct->ct", errors, errors) / self.count


@dataclass(frozen=True)
class Training:
    """The training rows of one set of features: the last quarter validates fits on the rest."""

    early: Rows
    late: Rows

    def validate(self, ridges: Floats | None, n_targets: int) -> tuple[Floats, Floats]:
        """Each target's best of ``ridges`` and its validation error. None means Eq. 10."""
        if ridges is None:
            ridges, readout = np.array([PUBLISHED_RIDGE]), self.early.fit_as_published()
        else:
            readout = self.early.fit(np.repeat(ridges[:, None], n_targets, axis=1))
        errors = self.late.mean_squared_errors(readout)
        return ridges[errors.argmin(axis=0)], errors.min(axis=0)

    def refit(self, ridge: Floats | None) -> Readout:
        """The readout from all the rows, with one ridge for each target. None means Eq. 10."""
        rows = self.early.joined(self.late)
        return rows.fit_as_published() if ridge is None else rows.fit(ridge[None])

"""The linear readout and its scores, shared by every model."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from qrc_core.checks import Floats

ROUND_OFF = 1e-13  # RMS below which a direction of the features is taken for round-off


@dataclass(frozen=True)
class Readout:
    """y = (x − center)·weights + offset."""

    center: Floats  # (feature,)
    weights: Floats  # (feature, target)
    offset: Floats  # (target,)

    def predict(self, features: Floats) -> Floats:
        return (features - self.center) @ self.weights + self.offset


class Regression:
    """One factorization of the training rows, which serves every target and every ridge.

    The features (row, feature) are centered, cleared of round-off and scaled to unit variance.
    ``solve`` minimizes the summed squared error plus ridge·‖w‖², with a free intercept.
    Normal equations would square a condition number that reaches 1e8 at small a_in.
    """

    def __init__(self, features: Floats, targets: Floats) -> None:
        rows = len(features)
        centered = np.array(features, float, order="F")
        self._center = centered.mean(axis=0)
        self._offset = targets.mean(axis=0)
        centered -= self._center
        q, r = _qr(centered)
        spread = np.linalg.norm(r, axis=0) / np.sqrt(rows)
        self._inverse_scale = np.divide(1, spread, np.zeros_like(spread), where=spread > ROUND_OFF)
        left, values, right = np.linalg.svd(r * (spread > ROUND_OFF), full_matrices=False)
        real = values > ROUND_OFF * max(np.sqrt(rows), values[0] / 100)
        scaled = values[real, None] * right[real] * self._inverse_scale
        turn, self._values, self._directions = np.linalg.svd(scaled, full_matrices=False)
        projected = q.T @ targets - np.outer(q.sum(axis=0), self._offset)
        self._projected = (left[:, real] @ turn).T @ projected

    def solve(self, ridge: float | Floats = 0.0) -> Readout:
        """``ridge`` is one number, or one for each target."""
        values = self._values[:, None]
        weights = self._directions.T @ (values / (values**2 + ridge) * self._projected)
        return Readout(self._center, weights * self._inverse_scale[:, None], self._offset)


def _qr(matrix: Floats) -> tuple[Floats, Floats]:
    """Thin QR of a Fortran-ordered matrix, in place."""
    size = min(matrix.shape)
    factors, reflections, _, _ = lapack.dgeqrf(matrix, 64 * matrix.shape[1], overwrite_a=True)
    r = np.triu(factors[:size])
    return lapack.dorgqr(factors[:, :size], reflections, 64 * size, overwrite_a=True)[0], r


def _column_dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("i...,i...->...", a, b)


def r_squared(target: Floats, prediction: Floats) -> Floats:
    """Squared correlation along the first axis (Kobayashi et al., Eq. 4). A constant scores 0."""
    # Subtracting a row first makes a constant exactly zero, which subtracting its mean does not.
    target, prediction = target - target[0], prediction - prediction[0]
    target -= target.mean(axis=0)
    prediction -= prediction.mean(axis=0)
    variances = _column_dot(target, target) * _column_dot(prediction, prediction)
    return _column_dot(target, prediction) ** 2 / np.where(variances > 0, variances, np.inf)


def nmse(target: Floats, prediction: Floats) -> Floats:
    """‖y − ŷ‖² / ‖y‖² along the first axis (Kobayashi et al., Eq. 5)."""
    error = target - prediction
    return _column_dot(error, error) / _column_dot(target, target)


def nrmse(target: Floats, prediction: Floats) -> Floats:
    """RMSE over the target's standard deviation, along the first axis."""
    error = target - prediction
    return np.sqrt(_column_dot(error, error) / len(error)) / target.std(axis=0)

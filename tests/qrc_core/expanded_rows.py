"""Split-ensemble training done the plain way: every row is formed and handed to scikit-learn."""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def shot_features(record, leak, lags):
    """(cycle, shot, lag × feature)."""
    cycles, shots, features = record.shape
    stacked, state = np.zeros((cycles, shots, lags, features)), np.zeros((shots, features))
    for t in range(cycles):
        state = (1 - leak) * state + leak * record[t]
        stacked[t, :, 0] = state
        stacked[t, :, 1:] = stacked[t - 1, :, :-1] if t else 0
    return stacked.reshape(cycles, shots, -1)


def group_means(features, size):
    cycles, shots, columns = features.shape
    if shots % size == 0:
        return features.reshape(cycles, -1, size, columns).mean(axis=2)
    groups = np.array_split(features, -(-shots // size), axis=1)
    return np.stack([group.mean(axis=1) for group in groups], axis=1)


def cuts(cycles):
    test_start = 30 + int(0.7 * (cycles - 30))
    return 30 + int(0.75 * (test_start - 30)), test_start


def nrmse(target, prediction):
    return np.sqrt(np.mean((target - prediction) ** 2)) / target.std()


def errors(rows, averages, target, ridge):
    """Validation and test NRMSE of training on ``rows`` (cycle, row, column)."""
    validation_start, test_start = cuts(len(target))
    scores = []
    for stop, end in ((validation_start, test_start), (test_start, len(target))):
        model = make_pipeline(StandardScaler(), Ridge(ridge))
        model.fit(rows[30:stop].reshape(-1, rows.shape[2]), target[30:stop].repeat(rows.shape[1]))
        scores.append(nrmse(target[stop:end], model.predict(averages[stop:end])))
    return scores

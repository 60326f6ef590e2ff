"""The models that a forecast compares, and how each is fitted and scored on a task."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from qrc_core.checkpoints import checkpoint
from qrc_core.checks import Floats
from qrc_core.esn import GRID, EchoStates, draw_weights
from qrc_core.forecast_task import Source, Tally, TestBlock
from qrc_core.readout import Readout
from qrc_core.training import RIDGES, Training

ESN_NODES = {
    f"esn-{nodes}{suffix}": nodes for suffix in ("", "-published") for nodes in (8, 50, 100)
}
MODELS = ("quantum", *ESN_NODES, "linear", "persistence")

Scores = dict[str, Floats]


def ridges_of(model: str) -> Floats | None:
    """The ridges that a model's readout chooses from. None stands for the published Eq. 10."""
    if model.endswith("-published"):
        return None
    return RIDGES[:1] if model == "linear" else RIDGES


class Lags:
    """The last ``count`` inputs as features. The first input stands for those before it."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._past: Floats | None = None

    def advance(self, inputs: Floats) -> Floats:
        inputs = inputs.ravel()
        past = np.full(self._count - 1, inputs[0]) if self._past is None else self._past
        joined = np.concatenate([past, inputs])
        self._past = joined[len(inputs) :]
        return sliding_window_view(joined, self._count)[None]


class Recorded:
    """Features (cycle, feature) that were measured beforehand."""

    def __init__(self, features: Floats) -> None:
        self._remaining = features

    def advance(self, inputs: Floats) -> Floats:
        features, self._remaining = np.split(self._remaining, [len(inputs)])
        return features[None]


@dataclass(frozen=True)
class Fit:
    """For each horizon, the candidate and the ridge that validated best, refitted on all rows."""

    candidate: NDArray[np.intp]
    ridge: Floats
    validation_mse: Floats
    readouts: dict[int, Readout]  # by candidate, for the horizons that it won

    @classmethod
    def best_of(
        cls, candidates: dict[int, Training], ridges: Floats | None, n_horizons: int
    ) -> "Fit":
        validated = []
        for training in candidates.values():
            checkpoint()
            validated.append(training.validate(ridges, n_horizons))
        ridge, errors = np.swapaxes(validated, 0, 1)
        best = errors.argmin(axis=0)
        winners, ridge = np.array(list(candidates))[best], ridge[best, np.arange(n_horizons)]
        readouts = {}
        for winner in np.unique(winners).tolist():
            checkpoint()
            full, won = (
                candidates[winner].refit(None if ridges is None else ridge),
                winners == winner,
            )
            readouts[winner] = Readout(full.center, full.weights[:, won], full.offset[won])
        return cls(winners, ridge, errors.min(axis=0), readouts)

    def predict(self, features: Floats | dict[int, Floats]) -> Floats:
        """(cycle, horizon), from each candidate's features (cycle, feature)."""
        parts = {c: readout.predict(features[c]) for c, readout in self.readouts.items()}
        first = next(iter(parts.values()))
        if len(parts) == 1:
            return first
        prediction = np.empty((len(first), len(self.candidate)))
        for candidate, part in parts.items():
            prediction[:, self.candidate == candidate] = part
        return prediction


def _test(
    test: TestBlock, source: Source, running: Sequence[int], fits: Sequence[Fit]
) -> list[Scores]:
    """Score fits on the test block. ``source`` holds the candidates ``running``, at its start."""
    task, tallies = test.task, [Tally(test) for _ in fits]
    for span, features in task.features(source, test.start, test.stop):
        target, by_candidate = (
            np.ascontiguousarray(task.future(span)),
            dict(zip(running, features, strict=True)),
        )
        for fit, tally in zip(fits, tallies, strict=True):
            checkpoint()
            tally.add(span, fit.predict(by_candidate) + task.level(span), target)
    scores = [tally.scores() for tally in tallies]
    if test.details:
        for fit, own in zip(fits, scores, strict=True):
            own["ridge"] = fit.ridge
            own["validation_rmse"] = np.sqrt(fit.validation_mse) * task.scaler.span
    return scores


def score_each(test: TestBlock, source: Source, ridges: Floats | None = RIDGES) -> list[Scores]:
    """Fit and score each of a fresh source's candidates as a model of its own."""
    trainings, _ = test.task.train(source)
    fits = [Fit.best_of({i: own}, ridges, len(test.counts)) for i, own in enumerate(trainings)]
    return _test(test, source, range(len(fits)), fits)


def score_persistence(test: TestBlock) -> Scores:
    tally = Tally(test)
    for span, _ in test.task.features(Lags(1), test.start, test.stop):
        target = test.task.future(span)
        tally.add(span, np.broadcast_to(test.task.scaled[span, None], target.shape), target)
    return tally.scores()


def score_esn(
    test: TestBlock, models: Sequence[str], seed: int, realization: int, published_on_test: bool
) -> list[Scores]:
    """Score ESN models of one size. They share their states and differ in the readout."""
    source = EchoStates(*draw_weights(ESN_NODES[models[0]], seed, realization))
    trainings = dict(enumerate(test.task.train(source)[0]))
    entrants = []
    for model in models:
        ridges = ridges_of(model)
        one_by_one = published_on_test and ridges is None
        groups = [{i: own} for i, own in trainings.items()] if one_by_one else [trainings]
        entrants.append([Fit.best_of(group, ridges, len(test.counts)) for group in groups])
    fits = [fit for own in entrants for fit in own]
    running = np.unique([fit.candidate for fit in fits])
    source.keep(running)
    scores = _test(test, source, running.tolist(), fits)
    if test.details:
        for fit, own in zip(fits, scores, strict=True):
            own["spectral_radius"], own["leak_rate"] = GRID[fit.candidate].T
    remaining = iter(scores)
    return [_lowest_error([next(remaining) for _ in own]) for own in entrants]


def _lowest_error(entrants: Sequence[Scores]) -> Scores:
    """For each horizon, the scores of the entrant with the lowest test error."""
    best = np.argmin([scores["nmse"] for scores in entrants], axis=0)
    return {name: np.choose(best, [scores[name] for scores in entrants]) for name in entrants[0]}

"""What each built-in lesson asserts, measured at the very state that its step sets."""

from functools import cache

import numpy as np
import pytest

import qrc_core as qrc
from dashboard import lessons
from dashboard.experiments import Experiment
from dashboard.state import State
from qrc_core.stability import separation


class Screen:
    def __init__(self, lesson, number, answered=False, **moved):
        step = lessons.all_lessons()[lesson].steps[number - 1]
        self.state = State()
        self.state.update(step.before | (step.then if answered else {}) | moved)
        self.now = Experiment.of(self.state)

    def whole(self, request):
        return request.whole(self.now.realizations)

    @property
    def r2(self):
        return self.whole(self.now.memory()).r2.mean("realization").values

    @property
    def capacity(self):
        return self.r2.sum()

    @property
    def shown(self):
        return self.now.phases().one(self.now.shown).squeeze()

    @property
    def span(self):
        return np.ptp(
            self.now.memory().one(self.now.shown, self.now.trace).z[0, :, :2].values, axis=0
        ).max()

    def errors(self, horizon):
        requests = (self.now.forecast(), self.now.baselines(self.state.sections["explore"].models))
        medians = [self.whole(r).nmse.sel(horizon=horizon).median("realization") for r in requests]
        return {m: error for median in medians for m, error in median.to_pandas().items()}


@cache
def step(lesson, number):
    return Screen(lesson, number), Screen(lesson, number, answered=True)


def test_feedback_restores_memory():
    z = step("1-feedback", 1)[0].now.reservoir.run([0.3, 0.9, 0.1, 0.3])
    np.testing.assert_array_equal(z[0], z[3])
    without, with_feedback = step("1-feedback", 2)
    assert without.r2[0] > 0.999 and without.r2[1:].max() < 0.005
    assert with_feedback.r2[:4].min() > 0.99 and with_feedback.r2[8:].max() < 0.01
    eight, six = step("1-feedback", 3)
    assert 4 < eight.capacity < 8 and 4 < six.capacity < 6


def test_the_three_phases():
    stable, oscillating = step("2-phases", 1)
    assert (stable.shown.phase, oscillating.shown.phase) == ("stable", "oscillating")
    assert stable.span < 0.001 and oscillating.span > 100 * stable.span
    before, chaotic = step("2-phases", 2)
    assert abs(before.shown.lyapunov) < 0.01
    assert chaotic.shown.lyapunov > 0.1 and chaotic.r2.max() < 0.01
    apart, together = (separation(s.now.reservoir).distance.values for s in step("2-phases", 3))
    assert apart[-50:].min() > 0.01 and together[-1] < 1e-14
    slope = np.polyfit(np.arange(5, 30), np.log(together[5:30]), 1)[0]
    assert slope == pytest.approx(stable.shown.lyapunov.item(), abs=0.05)


def test_the_edge_of_chaos():
    weak, strong = step("3-edge", 1)
    assert weak.shown.spectral_radius < strong.shown.spectral_radius < 1
    assert strong.r2[6:].sum() > weak.r2[6:].sum() + 0.5
    inside, outside = step("3-edge", 2)
    assert 0.9 < inside.shown.spectral_radius < 1 < outside.shown.spectral_radius
    assert 7.8 < inside.capacity < 8.05 and outside.capacity < 0.1
    screen = step("3-edge", 3)[0]
    capacity = screen.whole(screen.now.memory().scan()).capacity
    edge = qrc.edge_of_stability(screen.whole(screen.now.phases().scan()))
    assert capacity.mean("realization").idxmax() < edge - 0.5
    at_edge = capacity.sel(a_fb=edge, method="nearest")
    assert at_edge.max() > 7.5 and at_edge.min() < 0.5


def test_delay_layers():
    one, two = step("4-delays", 1)
    assert one.r2[15] < 0.01 and two.r2[14] < 0.01
    assert two.r2[15] == pytest.approx(0.9, abs=0.05)
    assert two.r2[15] > two.r2[30] > two.r2[45] > 0.05 > two.r2[[28, 43]].max()
    one, two = step("4-delays", 2)
    assert one.capacity == pytest.approx(5.7, abs=0.05) and two.capacity < 8
    assert (two.r2[2:4] < one.r2[2:4] - 0.3).all()
    only_long = step("4-delays", 3)[1].r2
    assert only_long[:31:15].min() > 0.99
    assert np.delete(only_long, np.s_[::15]).max() < 0.01


def test_the_price_of_shots():
    exact, noisy = step("5-shots", 1)
    assert (
        exact.capacity > 6 and exact.span == pytest.approx(1e-4, rel=0.2) and noisy.capacity < 0.05
    )
    assert Screen("5-shots", 1, shots=1e8).capacity < 0.3
    weak, strong = step("5-shots", 2)
    assert weak.capacity < 0.05 and 2 < strong.capacity < 3 and strong.r2[0] > 0.9
    assert step("5-shots", 3)[1].capacity == pytest.approx(3, abs=0.25)


def test_the_fair_comparison():
    published, fair, linear, chaotic = (step("6-fair-comparison", n)[1] for n in (1, 2, 3, 4))
    errors = published.errors(5)
    assert errors["quantum"] * 3 < errors["esn-100-published"]
    assert fair.errors(5)["esn-100"] <= errors["quantum"]
    errors = linear.errors(5)
    assert errors["linear"] * 10 < min(errors["quantum"], errors["esn-100"])
    errors = chaotic.errors(10)
    assert errors["esn-100"] * 100 < errors["quantum"] == pytest.approx(errors["linear"], rel=0.2)


TEACHERS = """
format = 1
title = "Mine"
summary = "One step."
[[step]]
title = "Look"
text = "At this."
set = { a_fb = 1, explore.delay = 2 }
show = ["memory"]
question = "Well?"
choices = ["Yes", "No"]
answer = 2
explanation = "So."
"""


def test_a_teachers_file_loads_as_windows_saves_it(tmp_path):
    (tmp_path / "mine.toml").write_bytes(TEACHERS.replace("\n", "\r\n").encode("utf-8-sig"))
    (only,) = lessons.read_lesson(tmp_path / "mine.toml").steps
    assert (only.before["a_fb"], only.before["explore.delay"], only.before["n_qubits"]) == (1, 2, 8)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("a_fb = 1", "a_fb = 99", "step 1: a_fb must be a number from 0 to 50"),
        ("a_fb = 1", "gain = 1", "step 1: 'gain' is not a setting"),
        ("a_fb = 1", "tab = 'shots'", "cannot set tab"),
        ('"memory"', '"memroy"', "step 1: each of show must be one of"),
        ("answer = 2", "answer = 3", "answer must be a whole number from 1 to 2"),
        ('question = "Well?"', "", "question must be given"),
        ("format = 1", "format = 2", "format must be 1"),
        ('"Look"', "Look", "line 6"),
    ],
)
def test_a_mistake_in_a_lesson_is_named_with_its_place(tmp_path, old, new, message):
    (tmp_path / "mine.toml").write_text(TEACHERS.replace(old, new))
    with pytest.raises(ValueError, match=f"mine.toml.*{message}"):
        lessons.read_lesson(tmp_path / "mine.toml")

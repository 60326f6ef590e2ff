import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dashboard import links
from dashboard.state import State


def state_from(link):
    state = State()
    values, notices = links.parse(state, links.fields_of(link))
    state.update(values)
    return state, notices


def everything(state):
    return {key: getattr(field.owner, field.name) for key, field in state.fields()}


@given(
    a_fb=st.floats(0, 50),
    shots=st.just(math.inf) | st.integers(1, 10**12),
    delays=st.lists(st.integers(1, 30), min_size=1, max_size=4, unique=True),
    models=st.sampled_from([[], ["linear"], ["esn-8", "persistence"]]),
    seed=st.integers(0, 2**32 - 1),
)
def test_a_link_restores_the_whole_state(a_fb, shots, delays, models, seed):
    state = State(a_fb=a_fb, shots=shots, delays=delays, seed=seed, tab="phases", projector=True)
    state.update({"explore.models": models, "phases.axis": "n_qubits", "explore.selected": [1, 5]})
    state.pin()
    restored, notices = state_from("?" + links.query(state))
    assert not notices
    assert everything(restored) == everything(state)
    assert restored.pinned == (state.reservoir,)


@pytest.mark.parametrize(
    "bad",
    [
        *("n_qubits=13", "n_qubits=6.5", "a_in=nan", "a_in=inf", "a_in=", "shots=0", "shots=1e99"),
        *("delays=", "delays=1,1", "delays=1,2,3,4,5", "delays=9999", "realizations=1e9"),
        *("train=1e12", "tab=<script>", "name=x", "phases.upload=x", "explore.models=gpt"),
        *("pins=99~1~1~1~inf~gaussian~0~0", "pins=x", "projector=maybe", "layers=1e400"),
    ],
)
def test_a_bad_field_falls_back_alone_with_a_notice(bad):
    state, notices = state_from(f"?a_fb=4&{bad}&seed=7")
    assert everything(state) == everything(State(a_fb=4, seed=7))
    assert len(notices) == 1
    assert bad.split("=")[0] in notices[0]


@given(text=st.text(max_size=12) | st.sampled_from(["1e308", "-1e308", "inf", "9" * 400]))
def test_no_text_crashes_any_field_or_makes_a_number_unbounded(text):
    state = State()
    values, _ = links.parse(state, {key: text for key, _ in state.fields()})
    state.update(values)
    numbers = [v for key, v in values.items() if isinstance(v, int | float) and key != "shots"]
    assert all(abs(number) <= 1e12 for number in numbers)

import numpy as np
from playwright.sync_api import expect

import qrc_core as qrc
from dashboard.phase_maps import ROWS
from qrc_core import store
from tests.browser.driver import SMALL

SPLIT = qrc.Split(100, 300, 200)


def test_the_map_sets_the_sliders_and_opens_a_sweep_file(visit, tmp_path):
    visitor = visit(f"{SMALL}&tab=phases")
    page, a_fb = visitor.page, np.arange(0, 51, 2) / 10
    whole = qrc.memory(qrc.Reservoir(5), 2, split=SPLIT, over={"a_in": ROWS["a_in"], "a_fb": a_fb})
    visitor.shows("map/cells", whole.capacity.mean("realization").values.ravel(), "value")
    page.mouse.move(*visitor.pixel("map", 3, 7))
    expect(page.get_by_text("a_fb = 0.6, a_in = 1")).to_be_visible()

    visitor.click_at("map", 3, 7)
    expect(page.locator(".control-a_fb")).to_contain_text("0.6")
    expect(visitor.slider("a_in")).to_have_attribute("aria-valuetext", "1")
    chosen = qrc.Reservoir(5, a_in=1, a_fb=0.6)
    visitor.shows(
        "eigenvalues/now", qrc.phases(chosen, 1, split=SPLIT).eigenvalue_real.values[0], "x"
    )
    scan = qrc.phases(chosen, 2, split=SPLIT, over={"a_fb": np.arange(51) / 10})
    visitor.shows("shares/edge", [qrc.edge_of_stability(scan)], "x")

    path = tmp_path / "<i>sweep.nc"
    over = {"a_fb": [0.5, 4.5], "n_qubits": [4, 6]}
    store.save(
        sweep := qrc.memory(qrc.Reservoir(a_in=0.3, seed=4), 2, split=SPLIT, over=over), path
    )
    page.locator(".upload input").set_input_files(path)
    visitor.shows("map/cells", sweep.capacity.mean("realization").values.T.ravel(), "value")
    expect(visitor.card("map")).to_contain_text("<i>sweep.nc")
    visitor.click_at("map", 0, 1)
    expect(page.locator(".control-n_qubits")).to_contain_text("6")
    page.locator(".upload input").set_input_files({"name": "x.nc", "mimeType": "", "buffer": b"no"})
    expect(visitor.card("map").get_by_role("alert")).to_be_visible()

    visitor.open_tab("Explore")
    clicked = qrc.memory(qrc.Reservoir(6, a_in=0.3, a_fb=0.5, seed=4), 1, split=SPLIT, trace=200)
    visitor.shows("plane/cycles", clicked.z.values[0, :, 0], "z_x")
    page.get_by_role("button", name="Play or pause").click()
    visitor.until(lambda: visitor.column("capacity/current", "x") > 0.7)

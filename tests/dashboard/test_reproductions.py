"""Every figure of Kobayashi et al. with one realization, and two of them on a thinner grid."""

import xml.etree.ElementTree as ET
from functools import cache

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import qrc_core as qrc
from dashboard.cli import app
from dashboard.plots import paper
from dashboard.plots.spec import columns_of
from qrc_core import store
from qrc_core.reproductions import experiments, feedback_forecasts, feedback_memory, select
from qrc_core.reproductions.experiment import Experiment

FIGURES = [str(number) for number in range(3, 11)]


@cache
def computed(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(feedback_forecasts, "DEPTH_SCAN", (0.8, 2, 3, 4))
        patch.setitem(feedback_memory.SHOTS_GRID, "a_fb", (1, 4))
        patch.setitem(feedback_memory.SHOTS_GRID, "shots", (1e5, 1e8, 1e10, None))
        return experiments()[name].run(1)


def verdicts(name, data):
    return [finding.holds for finding in experiments()[name].findings(data)]


def reproduce(arguments):
    return CliRunner().invoke(app, ["reproduce", *arguments.split()], catch_exceptions=False).output


@pytest.fixture(autouse=True)
def in_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", FIGURES)
def test_saved_data_is_enough_to_judge_and_draw(name):
    experiment = experiments()[name]
    store.save(computed(name), "figure.nc", kind="reproduction")
    loaded = store.load("figure.nc", "reproduction")
    assert experiment.findings(loaded) == experiment.findings(computed(name))
    for row in paper.drawings()[name](loaded):
        for plot, frame in row:
            drawn = [columns_of(layer, frame) for layer in plot.layers]
            assert any(np.isfinite(one.get("y", one.get("y0", []))).sum() > 3 for one in drawn)


def test_the_quantum_forecast_is_the_papers_least_squares():
    series = qrc.signal("ising-nonintegrable", 4505)
    scaled = (series - series[:2500].min()) / np.ptp(series[:2500])
    z = qrc.Reservoir(n_qubits=6, a_fb=1.5).run(scaled[:4500])
    features = np.column_stack([(z - z[500:].mean(axis=0)) * 1e5, np.ones(len(z))])
    weights = np.linalg.lstsq(features[500:2495], scaled[505:2500])[0]
    error = features[2500:] @ weights - scaled[2505:]
    expected = np.sum(error**2) / np.sum(scaled[2505:] ** 2)
    assert computed("10").nmse.sel(n_qubits=6, horizon=5).item() == pytest.approx(
        expected, rel=0.02
    )


def test_a_figure_shows_the_librarys_numbers():
    points = paper.plotted_points(paper.drawings()["3"](computed("3")))
    shown = points.query("panel == 1 and series == 'a_fb = 2'")["y: R²_d"].astype(float)
    np.testing.assert_array_equal(shown, qrc.memory(qrc.Reservoir(a_fb=2), 1).r2[0])


def reversed_along(data, dim):
    return data.isel({dim: slice(None, None, -1)}).assign_coords({dim: data[dim]})


@pytest.mark.parametrize(
    ("name", "claims", "spoil"),
    [
        ("3", [0, 2], lambda data: reversed_along(data, "a_fb")),
        ("4", [0, 3], lambda data: reversed_along(data, "a_fb")),
        ("5", [1, 2, 3], lambda data: data.roll(model=-1)),
        ("6", [0], lambda data: reversed_along(data, "signal")),
        ("8", [0, 1], lambda data: data.shift(delay=-1, fill_value=0)),
        ("9", [0], lambda data: reversed_along(data, "a_in")),
        ("10", [2], lambda data: data.assign(nmse=data.nmse * 1000)),
    ],
)
def test_verdicts_follow_the_data(name, claims, spoil):
    data = computed(name)
    assert np.take(verdicts(name, data), claims).all()
    assert not np.take(verdicts(name, spoil(data)), claims).all()


def test_layers_are_judged_against_haar():
    data = computed("7")
    haar = data.sel(layers=0, drop=True).expand_dims(layers=data.layers.values)
    assert verdicts("7", haar) == [False, True]
    penalty = xr.where(data.layers == 0, 1, 3)
    worse = haar.assign(capacity=haar.capacity / penalty, nmse=haar.nmse * penalty)
    assert verdicts("7", worse) == [True, False]


def test_a_claim_that_fails_would_hold_for_the_papers_numbers():
    angles, errors = computed("4"), computed("5")
    assert not verdicts("4", angles)[-1] and not verdicts("5", errors)[0]
    assert verdicts("4", angles.assign(largest_angle=angles.largest_angle + 2 * np.pi))[-1]
    assert verdicts("5", errors.assign(nmse=errors.nmse + 1e-9))[0]


def test_figures_by_name():
    assert [one.name for one in select(["kobayashi"])] == FIGURES
    assert [one.name for one in select(["Fig10", "3b", "3a"])] == ["10", "3"]
    with pytest.raises(ValueError, match="one of '3', '4'"):
        select(["2"])


def test_the_command_writes_and_reuses_and_never_replaces_unasked(tmp_path, monkeypatch):
    printed = reproduce("8 --quick")
    folder = tmp_path / "reproduction-quick"
    data = store.load(folder / "fig-8.nc", "reproduction")
    assert data.sizes["realization"] == 4 and "The paper uses 128" in printed
    assert ET.parse(folder / "fig-8.svg").getroot().tag.endswith("svg")
    shown = pd.read_csv(folder / "fig-8.csv").query("series == 'mean'")["y: R²_d"]
    np.testing.assert_allclose(shown, data.r2.mean("realization"))
    claims = pd.read_csv(folder / "fig-8-claims.csv")
    assert claims.holds.tolist() == verdicts("8", data)
    assert f"{claims.holds.sum()} of 2 claims hold, provisionally" in printed

    monkeypatch.delattr(Experiment, "run")
    (folder / "fig-8.svg").write_text("retouched")
    assert "from saved data" in reproduce("8 --quick --format png") + reproduce("8 --quick")
    assert (folder / "fig-8.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(FileExistsError, match=r"other settings \(realizations\)"):
        reproduce(f"8 -o {folder.name}")
    (folder / "fig-8.nc").unlink()
    with pytest.raises(FileExistsError, match="--overwrite"):
        reproduce("8 --quick")
    assert (folder / "fig-8.svg").read_text() == "retouched"

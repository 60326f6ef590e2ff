import numpy as np
import pytest
import xarray as xr

from qrc_core.ensemble_reservoir import EnsembleReservoir
from qrc_core.reproductions import experiments
from qrc_core.reproductions.baumann import EXPERIMENTS
from qrc_core.reproductions.baumann_series import paper_series
from qrc_core.shot_studies import readouts_over_seeds


@pytest.fixture(scope="module")
def table():
    return experiments()["split-table"].run()


def test_the_published_table_to_six_decimals(table):
    means = table.nrmse.mean("realization").transpose("method", "series").round(6)
    assert means.series.values.tolist() == ["mackey-glass", "lorenz", "narma10"]
    assert means.loc[["ev", "raw", "split", "ev-dup"]].values.tolist() == [
        [0.445556, 0.925469, 0.947407],
        [0.563485, 0.989799, 0.910512],
        [0.413925, 0.845382, 0.863062],
        [0.446169, 0.915924, 0.966220],
    ]
    np.testing.assert_allclose(table.persistence[:, 0], [0.127, 0.223, 0.855], atol=5e-4)


def test_the_claims_hold_and_fail_when_split_is_made_worse(table):
    experiment = experiments()["split-table"]
    assert all(finding.holds for finding in experiment.findings(table))
    penalty = 0.2 * (table.method == "split")
    worse = table.assign(nrmse=table.nrmse + penalty, tuned_nrmse=table.tuned_nrmse + penalty)
    assert not any(finding.holds for finding in experiment.findings(worse))


@pytest.mark.parametrize(
    ("fields", "shots", "ev", "split"),
    [
        ({"seed": 100}, 25, 0.404949, 0.357770),
        ({"seed": 200, "entangler": "line"}, 18, 0.372378, 0.351699),
        ({"seed": 200, "entangler": "all-to-all"}, 18, 0.443822, 0.396773),
        ({"seed": 300, "n_qubits": 6, "depth": 2}, 18, 0.705395, 0.530223),
    ],
)
def test_cells_of_the_authors_sweeps(fields, shots, ev, split):
    cycles = 6000 // shots
    series = paper_series("mackey-glass", cycles + 1)
    result = readouts_over_seeds(EnsembleReservoir(**fields), series, shots, cycles, ridge=10)
    assert result.nrmse.mean("realization").loc[["ev", "split"]].round(6).values.tolist() == [
        ev,
        split,
    ]


@pytest.mark.parametrize("experiment", EXPERIMENTS[1:], ids=lambda experiment: experiment.name)
def test_each_sweep_runs_and_is_judged_from_its_file(experiment, tmp_path):
    seen = []
    data = experiment.run(1, progress=lambda *done: seen.append(done))
    data.to_netcdf(tmp_path / "data.nc")
    assert experiment.findings(xr.load_dataset(tmp_path / "data.nc")) == experiment.findings(data)
    cells = data.nrmse.isel({"method": 2}).values
    assert len(np.unique(cells)) == cells.size == seen[-1][0] == seen[-1][1]

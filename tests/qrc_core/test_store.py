import io

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

from qrc_core import Reservoir, Split, store
from qrc_core.resumable import SweepRequest

SMALL = {"realizations": 2, "split": Split(30, 60, 60)}
RESERVOIR = Reservoir(n_qubits=4, seed=2**63 - 1)


@pytest.fixture(scope="module")
def sweep():
    over = {"a_fb": [0, 9, 0.1], "delays": [(1,), (1, 2)], "shots": [100, None]}
    return SweepRequest(RESERVOIR, over, **SMALL).run()


@pytest.fixture(scope="module")
def netcdf(sweep, tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "sweep.nc"
    store.save(sweep, path)
    return path.read_bytes()


def saved(data, path):
    store.save(data, path)
    return path


@pytest.mark.parametrize("suffix", store.SUFFIXES)
def test_every_digit_and_setting_survives(sweep, tmp_path, suffix):
    path = saved(sweep, tmp_path / f"sweep{suffix}")
    expected = sweep.assign_attrs(qrc_format="sweep", qrc_format_version=1)
    xr.testing.assert_identical(store.load_sweep(path), expected)
    xr.testing.assert_identical(store.load_sweep(io.BytesIO(path.read_bytes())), expected)
    assert store.grid_of(store.load_sweep(path)).base == RESERVOIR


@pytest.mark.parametrize("suffix", store.SUFFIXES)
def test_a_forecast_survives(tmp_path, suffix):
    models = ["quantum", "linear"]
    data = SweepRequest(
        RESERVOIR, analysis="forecast", series="cosine", models=models, **SMALL
    ).run()
    loaded = store.load_sweep(saved(data, tmp_path / f"forecast{suffix}"))
    xr.testing.assert_equal(loaded.transpose(*data.nmse.dims), data)


def test_other_tools_read_the_files(sweep, tmp_path):
    xr.testing.assert_equal(xr.load_dataset(saved(sweep, tmp_path / "sweep.nc")), sweep)
    table = pd.read_csv(saved(sweep, tmp_path / "sweep.csv"))
    row = table.query("a_fb == 0.1 and delays == '1,2' and shots == 100 and realization == 1")
    point = sweep.sel(a_fb=0.1, delays="1,2", shots=100, realization=1)
    assert row.r2_delay_3.item() == pytest.approx(point.r2[3].item())
    assert (row.phase.item(), row.n_qubits.item()) == (point.phase.item(), 4)


def test_a_selection_saved_by_xarray_or_a_sorted_table_opens(sweep, netcdf, tmp_path):
    store.load_sweep(io.BytesIO(netcdf)).sel(delays="1,2").to_netcdf(tmp_path / "part.nc")
    assert store.grid_of(store.load_sweep(tmp_path / "part.nc")).base.delays == (1, 2)
    header, *rows = saved(sweep, tmp_path / "sweep.csv").read_bytes().splitlines()
    shuffled = b"\n".join([header, *np.random.default_rng(0).permutation(rows)])
    loaded = store.load_sweep(io.BytesIO(shuffled))
    xr.testing.assert_equal(loaded.reindex_like(sweep), sweep)


def test_text_never_becomes_a_formula(sweep, tmp_path):
    path = saved(sweep.assign_attrs(series="=1+1"), tmp_path / "sweep.csv")
    assert pd.read_csv(path).series[0] == "'=1+1"
    assert store.load_sweep(path).attrs["series"] == "=1+1"


def test_saving_never_replaces_unasked_or_leaves_half_a_file(sweep, tmp_path):
    path = tmp_path / "sweep.nc"
    path.write_text("mine")
    with pytest.raises(FileExistsError, match="--overwrite"):
        store.save(sweep, path)
    with pytest.raises(TypeError):
        store.save(sweep.assign_attrs(unwritable=None), path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("suffix", store.SUFFIXES)
def test_a_newer_file_is_refused(sweep, tmp_path, monkeypatch, suffix):
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT_VERSION", 2)
        path = saved(sweep, tmp_path / f"sweep{suffix}")
    with pytest.raises(ValueError, match=r"format version 2.*Upgrade"):
        store.load_sweep(path)


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"qrc_format\nsweep\n", bytes(range(256))])
def test_foreign_bytes_are_refused(content):
    with pytest.raises(ValueError, match="not a qrc sweep file"):
        store.load_sweep(io.BytesIO(content))


def test_other_netcdf_files_are_refused(sweep, tmp_path):
    sweep.to_netcdf(tmp_path / "unstamped.nc")
    store.save(sweep, tmp_path / "other.nc", kind="reproduction")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match="not a qrc sweep file"):
            store.load_sweep(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data.drop_vars("capacity"), "capacity is missing"),
        (lambda data: data.assign_attrs(n_qubits=40), "n_qubits must be"),
        (lambda data: data.assign_attrs(analysis="other"), "analysis must be"),
        (lambda data: data.assign(phase=data.phase.str.upper()), "phase holds"),
    ],
)
def test_content_that_no_sweep_has_is_refused(sweep, tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        store.load_sweep(saved(change(sweep), tmp_path / "sweep.nc"))


def test_a_table_with_a_row_missing_is_refused(sweep, tmp_path):
    lines = saved(sweep, tmp_path / "sweep.csv").read_bytes().splitlines()
    with pytest.raises(ValueError, match="damaged"):
        store.load_sweep(io.BytesIO(b"\n".join(lines[:-1])))


@settings(max_examples=8)
@given(share=st.floats(0, 0.999))
def test_a_file_cut_short_is_refused(netcdf, share):
    with pytest.raises(ValueError, match="not a qrc sweep file"):
        store.load_sweep(io.BytesIO(netcdf[: int(share * len(netcdf))]))


def test_size_is_judged_before_unpacking(netcdf):
    file = io.BytesIO(netcdf)
    with h5py.File(file, "a") as root:
        root.create_dataset("huge", (10**6, 10**6), float, chunks=(10, 10))
    with pytest.raises(ValueError, match="8,000,000 MB, and the limit here is 200 MB"):
        store.load_sweep(file)


def test_links_to_other_files_are_not_followed(netcdf, tmp_path):
    (tmp_path / "other").write_bytes(bytes(8))
    file = io.BytesIO(netcdf)
    with h5py.File(file, "a") as root:
        root.create_dataset("outside", (8,), "u1", external=str(tmp_path / "other"))
    with pytest.raises(ValueError, match="not a qrc sweep file"):
        store.load_sweep(file)

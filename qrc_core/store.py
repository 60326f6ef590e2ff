"""Results on disk, as NetCDF or CSV: versioned, written whole or not at all, checked when read."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import h5py
import numpy as np
import psutil
import xarray as xr

from qrc_core import checks, flat_tables
from qrc_core.grid import FIELDS, Grid, reservoir_from
from qrc_core.resources import TooLargeError
from qrc_core.stability import PHASES

FORMAT_VERSION = 1
SUFFIXES = (".nc", ".csv")
UPLOAD_BYTES = 200_000_000  # what a file object may unpack to, unless told otherwise
SWEEP_VARIABLES = {
    "memory": ("capacity", "r2"),
    "phases": ("lyapunov", "phase"),
    "forecast": ("nmse", "nrmse"),
}
_HDF5_SIGNATURE = b"\x89HDF"
_TEXT_BYTES = 100  # a Python string and its place in an array

Location = str | os.PathLike[str]


def checked_output(path: Location, overwrite: bool) -> Path:
    """``path`` if a file may be written there. Ask before long work, not after it."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder {path.parent} does not exist")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or pass --overwrite.")
    return path


@contextmanager
def replacing(path: Location, overwrite: bool = False) -> Iterator[Path]:
    """A draft to write to, which takes the name ``path`` only once it is whole."""
    path = checked_output(path, overwrite)
    draft = path.with_name(f".{path.name}.draft")  # a fixed name, so that kills leave only one
    try:
        draft.unlink(missing_ok=True)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(checked_output(path, overwrite))
    finally:
        draft.unlink(missing_ok=True)


def file_type(path: Location) -> str:
    return checks.choice("the file's extension", Path(path).suffix.lower(), SUFFIXES)


def save(data: xr.Dataset, path: Location, *, kind: str = "sweep", overwrite: bool = False) -> None:
    """Write a result with its settings, as NetCDF (.nc) or CSV (.csv)."""
    suffix = file_type(path)
    stamped = data.drop_encoding()
    stamp = {flat_tables.FIRST_SETTING: kind, "qrc_format_version": FORMAT_VERSION}
    stamped.attrs = stamp | data.attrs | stamp
    with replacing(path, overwrite) as draft:
        if suffix == ".csv":
            flat_tables.write(stamped, draft)
            return
        encoding = {
            name: {"zlib": True, "complevel": 1, "fletcher32": True}
            | ({"dtype": "S1"} if variable.dtype.kind in "OU" else {})
            for name, variable in stamped.data_vars.items()
            if variable.ndim
        }
        stamped.to_netcdf(draft, engine="h5netcdf", encoding=encoding)


def _unpacked_bytes(file: BinaryIO) -> float:
    """Refuses links and outside storage, through which HDF5 would read other files."""
    total = 0.0
    with h5py.File(file) as root:
        for name in root:
            if not isinstance(root.get(name, getlink=True), h5py.HardLink):
                raise ValueError("it links to other data")
            array = root[name]
            if not isinstance(array, h5py.Dataset) or array.is_virtual or array.external:
                raise ValueError("it holds more than plain arrays")
            values = max(np.prod(array.shape, dtype=float), np.prod(array.chunks or 1, dtype=float))
            total += values * (
                _TEXT_BYTES if array.dtype.hasobject else max(array.dtype.itemsize, 8)
            )
    return total


def _read(file: BinaryIO, max_bytes: float) -> xr.Dataset:
    def require(needed: float) -> None:
        if needed > max_bytes:
            raise TooLargeError(
                f"The file unpacks to about {needed / 1e6:,.0f} MB, "
                f"and the limit here is {max_bytes / 1e6:,.0f} MB."
            )

    require(file.seek(0, os.SEEK_END))
    file.seek(0)
    is_netcdf = file.read(len(_HDF5_SIGNATURE)) == _HDF5_SIGNATURE
    file.seek(0)
    if not is_netcdf:
        return flat_tables.read(file, require)
    require(_unpacked_bytes(file))
    file.seek(0)
    data = xr.load_dataset(file, engine="h5netcdf", decode_times=False, phony_dims="sort")
    data.attrs = {k: np.asarray(value).tolist() for k, value in data.attrs.items()}
    texts = {name: array.astype(str) for name, array in data.items() if array.dtype.hasobject}
    return data.assign(texts).drop_encoding()


def load(source: Location | BinaryIO, kind: str, *, max_bytes: float | None = None) -> xr.Dataset:
    """Read what ``save`` wrote with this ``kind``. Any other content raises ValueError."""
    with ExitStack() as stack:
        if isinstance(source, str | os.PathLike):
            name, file = str(source), stack.enter_context(Path(source).open("rb"))
            limit = psutil.virtual_memory().available / 2
        else:
            name, file, limit = "This file", source, UPLOAD_BYTES  # type: ignore[assignment]
        try:
            data = _read(file, limit if max_bytes is None else max_bytes)
        except TooLargeError:
            raise
        except Exception as error:  # the parsers raise nearly every type on damaged input
            raise ValueError(f"{name} is damaged, or is not a qrc {kind} file.") from error
    version = data.attrs.get("qrc_format_version")
    if data.attrs.get(flat_tables.FIRST_SETTING) != kind or not isinstance(version, int):
        raise ValueError(f"{name} is not a qrc {kind} file.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {version}, and this qrc-explorer reads up to "
            f"{FORMAT_VERSION}. Upgrade it to open the file."
        )
    return data


def grid_of(data: xr.Dataset) -> Grid:
    """The reservoir of a sweep and the fields that vary."""
    fixed = {name: data[name].item() for name in FIELDS if name in data and name not in data.dims}
    axes = {str(name): data[name].values for name in data.dims if name in FIELDS}
    return Grid.over(reservoir_from(data.attrs | fixed), axes)


def _check_sweep(data: xr.Dataset) -> None:
    for name in (*FIELDS, "realization"):
        if name not in data.coords and name not in data.attrs:
            raise ValueError(f"{name} is missing")
    dims = {*grid_of(data).axes, "realization"}
    checks.integers("realization", data.realization.values.tolist(), 0)
    for analysis in str(data.attrs.get("analysis")).split(","):
        for name in SWEEP_VARIABLES[checks.choice("analysis", analysis, SWEEP_VARIABLES)]:
            if name not in data or not dims <= set(data[name].dims):
                raise ValueError(f"{name} is missing, or does not cover the grid")
            if not (
                np.isin(data[name], PHASES).all()
                if name == "phase"
                else data[name].dtype.kind == "f"
            ):
                raise ValueError(f"{name} holds values of the wrong kind")


def load_sweep(source: Location | BinaryIO, *, max_bytes: float | None = None) -> xr.Dataset:
    """Open a NetCDF or CSV file from ``qrc sweep``, given a path or a binary file object.

    The attribute ``analysis`` lists what it holds, such as "memory,phases". A foreign, damaged
    or newer file raises ValueError, and so does one that unpacks to more than ``max_bytes``:
    by default 200 MB for a file object, and half the free memory for a path.
    """
    data = load(source, "sweep", max_bytes=max_bytes)
    try:
        _check_sweep(data)
    except (ValueError, TypeError) as error:
        raise ValueError(f"The file is not a whole qrc sweep: {error}") from error
    return data

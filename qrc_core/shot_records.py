"""Shot records from anywhere: checked, turned into ±1, and read from NumPy files."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy
from numpy.typing import ArrayLike, NDArray

from qrc_core import checks
from qrc_core.checkpoints import checkpoint
from qrc_core.checks import Floats
from qrc_core.resources import require_memory

Record = NDArray[np.int8]  # ±1, (cycle, shot, feature)
Source = str | PathLike[str] | IO[bytes]

STEP_VALUES = 4_000_000
MAX_ARRAY_BYTES = 2_000_000_000


def _spans(record: NDArray[Any]) -> Iterator[slice]:
    step = max(1, STEP_VALUES // record[0].size)
    for start in range(0, len(record), step):
        checkpoint()
        yield slice(start, start + step)


def checked_record(record: ArrayLike) -> Record:
    """``record`` as contiguous int8 ±1. Bits become 1 − 2b, as a measured 0 means Z = +1."""
    needed = "an array of single shots with shape (cycles, shots, features)"
    try:
        array = np.asarray(record)
    except ValueError:
        checks.refuse("record", f"{needed}, with equally many shots in every cycle", record)
    if array.ndim != 3 or array.size == 0:
        hint = " For one feature, pass record[:, :, None]." * (array.ndim == 2)
        raise ValueError(f"record must be {needed}; got shape {array.shape}.{hint}")
    if array.dtype.kind not in "biuf" or np.ma.is_masked(record):
        raise ValueError(f"record must hold real numbers with none missing; got {array.dtype}")
    is_bits = not any((array[span] < 0).any() for span in _spans(array))
    signs = array
    if (
        is_bits
        or array.dtype != np.int8
        or not (array.flags.c_contiguous and array.flags.writeable)
    ):
        require_memory(array.size, "Use fewer cycles or shots.")
        signs = np.empty(array.shape, np.int8)
    for span in _spans(array):
        part = array[span]
        is_down = part == (1 if is_bits else -1)
        if not (is_valid := is_down | (part == (0 if is_bits else 1))).all():
            cycle, shot, feature = np.unravel_index(is_valid.argmin(), part.shape)
            raise ValueError(
                "record must hold single shots, all ±1 or all 0/1; got "
                f"{part[cycle, shot, feature]} at cycle {span.start + cycle}, shot {shot}, "
                f"feature {feature}"
            )
        if signs is not array:
            signs[span] = 1 - 2 * is_down.view(np.int8)
    return signs


def shot_averages(record: Record) -> Floats:
    """The mean over shots, (cycle, feature)."""
    sums = [np.einsum("csf->cf", record[span], dtype=np.int64) for span in _spans(record)]
    return np.concatenate(sums) / record.shape[1]


class RecordFile(NamedTuple):
    record: Record
    target: Floats | None = None
    target_name: str = ""


def read_record(source: Source, *, max_bytes: int = MAX_ARRAY_BYTES) -> RecordFile:
    """A shot record from a ``.npy`` file, or a record and its target from a ``.npz`` file.

    In a ``.npz`` they are the arrays named ``record`` and ``target``, or else the only
    three-dimensional and the only one-dimensional array. Nothing is ever unpickled, and an
    array over ``max_bytes`` is refused before it is read.
    """
    with _arrays(source) as arrays:
        record, target = _pick(arrays, "record", 3), _pick(arrays, "target", 1)
        if record is None:
            shapes = ", ".join(str(array.shape) for array in list(arrays.values())[:5]) or "nothing"
            raise ValueError(
                "The file must hold one array of shape (cycles, shots, features), or several "
                f'with one named "record"; it holds {shapes}'
            )
        signs = checked_record(arrays[record].read(max_bytes))
        if target is None:
            return RecordFile(signs)
        return RecordFile(
            signs, checks.vector(f"target ({target!r})", arrays[target].read(max_bytes)), target
        )


def read_target(source: Source, *, max_bytes: int = MAX_ARRAY_BYTES) -> Floats:
    """A target alone, for a record whose file has none. Files are read as in ``read_record``."""
    with _arrays(source) as arrays:
        name = next(iter(arrays)) if len(arrays) == 1 else _pick(arrays, "target", 1)
        if name is None:
            raise ValueError('The file must hold one array, or several with one named "target"')
        return checks.vector("target", arrays[name].read(max_bytes))


class _Stored:
    """An array of which only the header has been read, so that its size can be refused."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._start = file, file.tell()
        is_first = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        self.shape, _, self._dtype = read_header(file)

    def read(self, max_bytes: int) -> NDArray[Any]:
        if self._dtype.hasobject:
            raise ValueError("The file holds Python objects, which are never loaded; save numbers")
        size = math.prod(self.shape) * self._dtype.itemsize
        if size > max_bytes:
            raise ValueError(
                f"An array in a file may take {max_bytes / 1e9:g} GB; this one takes "
                f"{size / 1e9:,.1f} GB. Save the shots as int8."
            )
        require_memory(size, "Save the shots as int8.")
        self._file.seek(self._start)
        with _reading():
            return npy.read_array(self._file, allow_pickle=False)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (ValueError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(
            "The file must be a whole .npy or .npz file, as numpy.save and numpy.savez write them"
        ) from error


@contextmanager
def _arrays(source: Source) -> Iterator[dict[str, _Stored]]:
    with ExitStack() as stack:
        is_path = isinstance(source, str | PathLike)
        file: Any = stack.enter_context(Path(source).open("rb")) if is_path else source  # type: ignore[arg-type]
        is_single = file.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX
        file.seek(0)
        with _reading():
            if is_single:
                arrays = {"": _Stored(file)}
            else:
                archive = stack.enter_context(zipfile.ZipFile(file))
                arrays = {
                    name.removesuffix(".npy"): _Stored(stack.enter_context(archive.open(name)))
                    for name in archive.namelist()
                }
        yield arrays


def _pick(arrays: dict[str, _Stored], name: str, dimensions: int) -> str | None:
    if name in arrays:
        return name
    fitting = [key for key, array in arrays.items() if len(array.shape) == dimensions]
    return fitting[0] if len(fitting) == 1 else None

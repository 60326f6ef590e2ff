"""Requests to ``qrc_core`` that fill in realization by realization, through the shared cache."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache as memoize
from typing import Any

import numpy as np
import xarray as xr

import qrc_core
from dashboard import cache
from dashboard.scheduler import spread
from qrc_core import Reservoir
from qrc_core.stability import feedback_span

Pairs = tuple[tuple[str, Any], ...]


@memoize
def feedback_grid(n_qubits: int) -> tuple[float, ...]:
    """The stops of the a_fb slider, which are also the points of a scan: about 48 round values."""
    span = feedback_span(n_qubits)
    step = min((0.1, 0.125, 0.25, 0.5, 1.0), key=lambda step: abs(span / step - 48))
    return tuple(round(step * i, 3) for i in range(round(span / step) + 1))


@dataclass(frozen=True)
class Request:
    """A call of ``memory``, ``phases`` or ``forecast``, but for its realizations."""

    analysis: str
    reservoir: Reservoir
    options: Pairs = ()
    over: Pairs = ()

    @classmethod
    def of(cls, analysis: str, reservoir: Reservoir, **options: Any) -> "Request":
        """Settings that cannot change the result are reset, so that more requests are equal."""
        if analysis == "phases":
            reservoir = replace(reservoir, shots=None, noise="gaussian")
        return cls(analysis, reservoir, tuple(options.items()))

    def across(self, **axes: Iterable[Any]) -> "Request":
        defaults = {name: getattr(Reservoir, name) for name in axes}
        over = tuple((name, tuple(values)) for name, values in axes.items())
        return replace(self, reservoir=replace(self.reservoir, **defaults), over=over)

    def scan(self) -> "Request":
        return self.across(a_fb=feedback_grid(self.reservoir.n_qubits))

    def as_python(self, realizations: int | Sequence[int], **more: Any) -> str:
        """The call, as a line of a script that has ``import qrc_core as qrc``."""
        over = {"over": {name: list(values) for name, values in self.over}} if self.over else {}
        options = {"realizations": realizations, **dict(self.options), **over, **more}
        arguments = [f"qrc.{self.reservoir!r}"] + [
            f"{name}={'qrc.' * isinstance(value, qrc_core.Split)}{value!r}"
            for name, value in options.items()
        ]
        return f"qrc.{self.analysis}(\n" + "".join(f"    {part},\n" for part in arguments) + ")"

    def _from_scan(self, *key: Any) -> xr.Dataset | None:
        """A trajectory is the same alone and in a scan, so the scan answers the a_fb slider."""
        grid = feedback_grid(self.reservoir.n_qubits)
        if self.over or self.reservoir.a_fb not in grid:
            return None
        scan = cache.peek((self.scan(), *key))
        if scan is None:
            return None
        return scan.isel(a_fb=grid.index(self.reservoir.a_fb), drop=True)

    def _known(self, *key: Any) -> xr.Dataset | None:
        found = cache.peek((self, *key))
        return self._from_scan(*key) if found is None else found

    def one(self, realization: int, trace: int = 0) -> xr.Dataset:
        """One realization. ``trace`` adds the last cycles of ``memory`` or ``forecast``."""
        if (found := self._known(realization, trace)) is not None:
            return found
        options = dict(self.options, over=dict(self.over), **({"trace": trace} if trace else {}))

        def compute() -> xr.Dataset:
            analysis = getattr(qrc_core, self.analysis)
            result = analysis(self.reservoir, realizations=[realization], **options)
            if trace:
                cache.keep((self, realization, 0), result.drop_dims("cycle"))
            return result

        return cache.shared((self, realization, trace), compute)

    def ensemble(self, count: int, first: int = 0, trace: int = 0) -> Iterator[xr.Dataset]:
        """Ever larger ensembles, starting with realization ``first``, whose trace is cached too."""
        whole = self._known(range(count))
        if whole is not None:
            yield whole
            if trace:
                self.one(first, trace)
            return
        members = {r: found for r in range(count) if (found := self._known(r, 0)) is not None}
        if first not in members:
            self.one(first, trace)
            members[first] = self.one(first)
        yield (whole := stack(members))
        if missing := [r for r in range(count) if r not in members]:
            cache.before_computing()
            for realization, result in spread(self.one, missing):
                members[realization] = result
                yield (whole := stack(members))
        cache.keep((self, range(count)), whole)
        if trace:
            self.one(first, trace)

    def whole(self, count: int) -> xr.Dataset:
        for result in self.ensemble(count):  # noqa: B007  only the last one is complete
            pass
        return result


def stack(members: Mapping[int, xr.Dataset]) -> xr.Dataset:
    """Single realizations joined in order. ``xr.concat`` takes a millisecond for each."""
    numbers = sorted(members)
    first = members[numbers[0]]
    variables = {}
    for name in first.data_vars:
        variable = variables[name] = first.variables[name]
        if "realization" in variable.dims:
            parts = [members[number].variables[name].values for number in numbers]
            joined = np.concatenate(parts, variable.dims.index("realization"))
            variables[name] = xr.Variable(variable.dims, joined)
    coords = first.coords.to_dataset().drop_vars("realization").coords
    return xr.Dataset(variables, coords, first.attrs).assign_coords(realization=numbers)

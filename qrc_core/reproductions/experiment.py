"""A published experiment and its claims, as data."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from qrc_core import checks
from qrc_core.parts import progress_of_part
from qrc_core.sweep import MAX_REALIZATIONS, Progress, package_version

KOBAYASHI = "Kobayashi et al., PRX Quantum 5, 040325 (2024)"

Verdict = tuple[Any, str]  # whether a test passes, as anything that bool() takes, and the values


@dataclass(frozen=True)
class Effort:
    """How much to compute, and where. Everything else is the paper's setting."""

    realizations: int
    executor: Executor | None = None
    progress: Progress | None = None

    @property
    def options(self) -> dict[str, Any]:
        """Keyword arguments for ``memory``, ``phases`` and ``forecast``."""
        return dict(vars(self))

    def part(self, index: int, parts: int) -> "Effort":
        """The same effort for one of several steps, with progress counted over them all."""
        return replace(self, progress=progress_of_part(self.progress, index, parts))


@dataclass(frozen=True)
class Claim:
    """What the paper says, the test that we hold it to, and that test as code.

    ``judge`` reads only the Dataset. It returns whether the test passes, and the measured values.
    """

    panel: str
    statement: str
    criterion: str
    judge: Callable[[xr.Dataset], Verdict]


class Finding(NamedTuple):
    panel: str
    statement: str
    criterion: str
    measured: str
    holds: bool


@dataclass(frozen=True)
class Experiment:
    """One figure or table of a paper.

    Args:
        name: what ``qrc reproduce`` calls it.
        note: what a reader must know about where we had to choose, or depart from the paper.
        realizations: the paper's ensemble size, and ``quick_realizations`` that of a quick look.
    """

    name: str
    paper: str
    title: str
    compute: Callable[[Effort], xr.Dataset]
    claims: tuple[Claim, ...]
    note: str = ""
    realizations: int = 128
    quick_realizations: int = 4

    @property
    def label(self) -> str:
        return f"Fig. {self.name}" if self.name.isdigit() else self.name

    def run(
        self,
        realizations: int | None = None,
        *,
        executor: Executor | None = None,
        progress: Progress | None = None,
    ) -> xr.Dataset:
        """The experiment's data, by default with the paper's number of realizations."""
        count = self.realizations if realizations is None else realizations
        count = checks.integer("realizations", count, 1, MAX_REALIZATIONS)
        return self.compute(Effort(count, executor, progress)).assign_attrs(
            analysis="reproduction",
            experiment=self.name,
            paper=self.paper,
            realizations=count,
            qrc_version=package_version(),
        )

    def findings(self, data: xr.Dataset) -> list[Finding]:
        """Each claim beside what ``data`` shows."""
        judged = ((claim, *claim.judge(data)) for claim in self.claims)
        return [
            Finding(claim.panel, claim.statement, claim.criterion, measured, bool(holds))
            for claim, holds, measured in judged
        ]


def listed(values: ArrayLike, form: str = ".2f") -> str:
    """Numbers for a ``Finding``, with commas between."""
    return ", ".join(format(value, form) for value in np.ravel(values))


def mean(values: xr.DataArray) -> xr.DataArray:
    """The average over realizations, which is what the papers plot."""
    return values.mean("realization")

"""Options that several commands share. An option left out keeps the library's default."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from qrc_core import Reservoir, Split


def _option(panel: str, text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False)


Qubits = Annotated[int | None, _option("Reservoir", "Qubits, 4 to 12.", "--n-qubits", "--qubits")]
AIn = Annotated[float | None, _option("Reservoir", "Input weight.", "--a-in")]
AFb = Annotated[float | None, _option("Reservoir", "Feedback weight.", "--a-fb")]
Delays = Annotated[str | None, _option("Reservoir", "Delay layers, such as 1,15.", "--delays")]
Shots = Annotated[float | None, _option("Reservoir", "Shots a cycle; inf is exact.", "--shots")]
Noise = Annotated[str | None, _option("Reservoir", "gaussian or sampled.", "--noise")]
Layers = Annotated[int | None, _option("Reservoir", "Depth of U_res; 0 is Haar.", "--layers")]
Seed = Annotated[int | None, _option("Reservoir", "Seed of every random draw.", "--seed")]
Warmup = Annotated[int | None, _option("Run lengths", "Warm-up cycles.", "--warmup")]
Train = Annotated[int | None, _option("Run lengths", "Training cycles.", "--train")]
Test = Annotated[int | None, _option("Run lengths", "Test cycles.", "--test")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an existing file.")]


def reservoir_from_options(options: dict[str, Any], base: Reservoir | None = None) -> Reservoir:
    """``options`` is a command's ``locals()``, with parameters named as the reservoir's fields."""
    from qrc_core import Reservoir
    from qrc_core.grid import FIELDS, from_coordinate

    given = {k: from_coordinate(k, options[k]) for k in FIELDS if options.get(k) is not None}
    return replace(base or Reservoir(), **given)


def split_from_options(options: dict[str, Any]) -> Split | None:
    from qrc_core import Split

    given = {k: options[k] for k in ("warmup", "train", "test") if options.get(k) is not None}
    return Split(**given) if given else None


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """A ``progress=`` callback that draws on standard error."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

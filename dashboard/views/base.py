"""What every tab shares: jobs and outputs that follow their inputs while the tab is open."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import param
from panel.viewable import Viewer

from dashboard.cards import Card
from dashboard.components import Note
from dashboard.jobs import Job
from dashboard.plots.spec import Chapter, Frame, Plot

if TYPE_CHECKING:
    from dashboard.session import Session

HALF_SCREEN = "clamp(270px, (100vh - 152px) / 2, 620px)"

# An input is a Parameter of an instance, a function of nothing, or a Job (None while out of date).
Input = Any


def _read(source: Input) -> Any:
    if isinstance(source, Job):
        return None if source.stale else source.value
    if isinstance(source, param.Parameter):
        return getattr(source.owner, source.name)
    return source()


def _equal(old: Any, new: Any) -> bool:
    """Arrays, Series and Datasets count as equal only if they are the same object.

    That holds inside containers too, where ``==`` takes any two Datasets for equal.
    """
    if old is new or hasattr(old, "__array__") or hasattr(new, "__array__"):
        return old is new
    if type(old) is type(new):
        if is_dataclass(old) and type(old).__eq__ is not object.__eq__:
            return _equal(*([getattr(one, f.name) for f in fields(old)] for one in (old, new)))
        if isinstance(old, dict):
            return _equal(list(old.items()), list(new.items()))
        if isinstance(old, list | tuple):
            return len(old) == len(new) and all(map(_equal, old, new))
    return bool(old == new)


@dataclass(eq=False)
class _Node:
    inputs: tuple[Input, ...]
    apply: Callable[..., Any]
    job: Job | None = None
    mark: Callable[[list[bool], str], None] | None = None  # told which jobs are stale, and errors
    plot: str = ""
    seen: tuple[Any, ...] | None = None

    @property
    def jobs(self) -> list[Job]:
        return [source for source in self.inputs if isinstance(source, Job)]

    def changed_arguments(self) -> tuple[Any, ...] | None:
        values = tuple(map(_read, self.inputs))
        if self.seen is not None and all(map(_equal, self.seen, values)):
            return None
        self.seen = values
        return values


class PlotSlot(Viewer):
    """A card that is built when it is first wanted."""

    def __init__(self, build: Callable[[], Card]) -> None:
        super().__init__()
        self._build = build

    @cached_property
    def card(self) -> Card:
        return self._build()

    def __panel__(self) -> Card:
        return self.card


class View(Viewer):
    """A tab. It declares jobs and outputs in ``__init__``, and lays them out in ``__panel__``."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self.state = session, session.state
        self.plots: dict[str, PlotSlot] = {}
        self.parts: dict[str, Any] = {}  # what a lesson may borrow besides plots, by output name
        self._nodes: list[_Node] = []
        self._focus: Collection[str] | None = None

    def job(
        self,
        work: Callable[..., Any],
        *inputs: Input,
        background: bool = False,
        cached: bool = False,
    ) -> Job:
        """``work(*inputs)`` off the event loop, started again whenever an input changes.

        A job waits for the jobs among its inputs. ``background`` work starts once the other jobs
        have something to show. ``cached`` promises that ``work`` computes only through the shared
        cache, so that a known answer is shown at once.
        """
        job = self.session.new_job(work, background=background, cached=cached)
        self._nodes.append(_Node(inputs, job.start, job))
        return job

    def effect(self, apply: Callable[..., Any], *inputs: Input, name: str = "") -> None:
        """``apply(*inputs)`` on the event loop, at first and whenever an input changes."""
        self._nodes.append(_Node(inputs, apply, plot=name))

    def note(
        self,
        write: Callable[..., dict[str, Any] | str | None],
        *inputs: Input,
        name: str = "",
        **params: Any,
    ) -> Note:
        """Text from ``write(*inputs)``: a string, fields of ``Note``, or None to keep the last."""
        note = Note(**params)
        blank = {"headline": "", "text": "", "accent": "", "action": "", "tone": note.tone}

        def apply(*values: Any) -> None:
            if (written := write(*values)) is None:
                return
            note.param.update(blank | ({"text": written} if isinstance(written, str) else written))

        def mark(stale: list[bool], _: str) -> None:
            note.stale = any(stale)

        self._nodes.append(_Node(inputs, apply, mark=mark, plot=name))
        return note

    def plot(
        self,
        plot: Plot,
        draw: Callable[..., Frame | None],
        *inputs: Input,
        on_tap: Callable[[float, float], None] | None = None,
        on_select: Callable[[list[int]], None] | None = None,
        hidden: param.Parameter | None = None,
        marks: Callable[[], dict[str, Any]] | None = None,
        height: str = HALF_SCREEN,
    ) -> PlotSlot:
        """A card that shows ``draw(*inputs)``, once the first input is not None.

        It keeps its frame, greyed, while the first job among its inputs is out of date. ``hidden``
        is a list field that holds the legend entries which are switched off. ``marks`` gives
        layers that follow the state at once, without a new frame.
        """

        def build() -> Card:
            card = Card(plot, height, self.session.save)
            if on_tap:
                card.on_tap(on_tap)
            if on_select:
                card.on_select(on_select)
            if hidden is not None:
                card.on_toggle(lambda labels: setattr(hidden.owner, hidden.name, labels))
                self.effect(card.hide, hidden)
            if marks:
                self.effect(card.mark, marks)
            self.effect(card.restyle, self.state.param.projector, self.state.param.theme)
            return card

        def apply(*values: Any) -> None:
            if not any(job.stale for job in node.jobs[:1]):
                slot.card.show((values[0] is not None and draw(*values)) or Frame())

        def mark(stale: list[bool], error: str) -> None:
            slot.card.param.update(stale=any(stale[:1]), message=error)

        slot = self.plots[plot.name] = PlotSlot(build)
        self._nodes.append(node := _Node(inputs, apply, mark=mark, plot=plot.name))
        return slot

    def focus(self, plots: Collection[str]) -> None:
        """Work only for these plots, as when a lesson borrows them."""
        self._focus = plots

    def _wanted(self) -> list[_Node]:
        if self._focus is None:
            return self._nodes
        wanted, needed = [], set()
        for node in reversed(self._nodes):
            if (
                node.plot in self._focus
                or node.job in needed
                or not (node.job or node.plot or node.jobs)
            ):
                wanted.append(node)
                needed.update(node.jobs)
        return wanted[::-1]

    def jobs(self) -> Iterator[Job]:
        return (node.job for node in self._nodes if node.job)

    def sync(self, start_jobs: bool = True) -> None:
        """Bring jobs and outputs up to date with their inputs."""
        for name, slot in self.plots.items():
            if self._focus is None or name in self._focus:
                slot.card  # noqa: B018  building a card adds its effects
        wanted = self._wanted()
        waiting = False  # for a first result from a job that is not in the background
        for node in self._nodes:
            if node.job and node not in wanted:
                self._pause(node)
        for node in sorted(
            (n for n in wanted if n.job), key=lambda n: bool(n.job and n.job.background)
        ):
            waiting |= start_jobs and self._sync_job(node, waiting)
        for node in wanted:
            if node.job:
                continue
            if (values := node.changed_arguments()) is not None:
                node.apply(*values)
            if node.mark:
                error = next((job.error for job in node.jobs if job.error), "")
                node.mark([job.stale for job in node.jobs], error)

    def _sync_job(self, node: _Node, waiting: bool) -> bool:
        job = node.job
        assert job is not None
        blocked = any(source.stale or source.error for source in node.jobs)
        values = None if blocked else node.changed_arguments()
        if blocked or (values is not None and job.background and waiting):
            job.stop()
            job.stale, node.seen = True, None
            job.error = next((source.error for source in node.jobs if source.error), "")
        elif values is not None:
            job.start(*values)
        return job.running and job.stale and not job.background

    @staticmethod
    def _pause(node: _Node) -> None:
        if node.job and node.job.running:
            node.job.stop()
            node.seen = None

    def pause(self) -> None:
        """Stop the work under way. The next ``sync`` takes it up again."""
        for node in self._nodes:
            self._pause(node)

    def main_controls(self) -> Sequence[str] | None:
        """The fields that the sidebar shows, if not all of them."""
        return None

    def side_controls(self) -> list[Any]:
        """This tab's own widgets for the sidebar, below the reservoir's."""
        return []

    def script(self) -> str:
        """Python that repeats what is plotted, after ``import qrc_core as qrc``."""
        return ""

    def chapters(self) -> list[Chapter]:
        """What this tab adds to a report, if it has results of its own."""
        return []

    def close(self) -> None:
        """The browser has left."""
        self.pause()

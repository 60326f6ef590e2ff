"""The Lessons tab: predict, then see. Its plots are borrowed from the other tabs."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from itertools import chain
from typing import Any

import param
from panel.custom import JSComponent

from dashboard import wording
from dashboard.components import component_source, grid, stack
from dashboard.jobs import Job
from dashboard.lessons import PARTS, Lesson, Step, all_lessons, lender_of
from dashboard.session import Session, new_view
from dashboard.sidebar import MAIN_FIELDS
from dashboard.views.base import View
from qrc_core import Reservoir
from qrc_core.grid import settings_of

PLOT_HEIGHT = "clamp(270px, 100vh - 400px, 640px)"


class Guide(JSComponent):
    """The list of lessons, or one step's text, question and explanation."""

    content = param.Dict({})

    _esm, _stylesheets = component_source("lesson")

    def __init__(self, on_click: Callable[[dict[str, Any]], None]) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0)
        self._on_click = on_click

    def _handle_msg(self, message: dict[str, Any]) -> None:
        self._on_click(message)


class LessonsView(View):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.own = own = self.state.sections["lessons"]
        self._lenders: dict[str, View] = {}
        self._guide = Guide(self._on_click)
        self._wide, self._cards = stack(), grid(narrowest=300)
        self.effect(self._arrange, own.param.lesson, own.param.step, own.param.answer)

    @property
    def _lesson(self) -> Lesson | None:
        return all_lessons().get(self.own.lesson)

    @property
    def _step(self) -> Step | None:
        steps = self._lesson.steps if self._lesson else ()
        return steps[self.own.step - 1] if 1 <= self.own.step <= len(steps) else None

    def _on_click(self, message: dict[str, Any]) -> None:
        if "answer" in message:
            if self._step and message["answer"] in range(1, len(self._step.choices) + 1):
                self.state.update(
                    {"lessons.answer": message["answer"], **deepcopy(self._step.then)}
                )
            return
        name, number = str(message.get("lesson")), message.get("step", 0)
        steps = all_lessons()[name].steps if name in all_lessons() else ()
        if number in range(1, len(steps) + 1):
            place = {"lessons.lesson": name, "lessons.step": number}
            self.state.update({**place, "lessons.answer": 0, **deepcopy(steps[number - 1].before)})
        else:
            self.state.update({"lessons.lesson": "", "lessons.step": 0, "lessons.answer": 0})

    def _content(self) -> dict[str, Any]:
        lesson, step = self._lesson, self._step
        if lesson is None or step is None:
            offered = {self.own.lesson: lesson} if lesson else all_lessons()
            return {"menu": [[k, v.title, v.summary, len(v.steps)] for k, v in offered.items()]}
        content = {"lesson": self.own.lesson, "name": lesson.title, "steps": len(lesson.steps)}
        content |= {key: getattr(step, key) for key in ("title", "text", "question", "choices")}
        content |= {"step": self.own.step, "chosen": self.own.answer}
        if self.own.answer:
            content |= {"answer": step.answer, "explanation": step.explanation}
        return content

    def _arrange(self, *_: Any) -> None:
        self._guide.content = self._content()
        names = self._step.show if self._step else ()
        for tab in {lender_of()[name] for name in names} - set(self._lenders):
            self._lenders[tab] = new_view(tab, self.session)
        for tab, lender in self._lenders.items():
            lender.focus([name for name in names if lender_of()[name] == tab])
        lenders = {name: self._lenders[lender_of()[name]] for name in names}
        self._wide.objects = [lenders[name].parts[name] for name in names if name in PARTS]
        cards = [lenders[name].plots[name].card for name in names if name not in PARTS]
        for card in cards:
            card.styles = {"--height": PLOT_HEIGHT}
        self._cards.param.update(objects=cards, styles=grid(columns=min(len(cards), 3) or 1).styles)

    def sync(self, start_jobs: bool = True) -> None:
        super().sync(start_jobs)
        for lender in self._lenders.values():
            lender.sync(start_jobs)

    def jobs(self) -> Iterator[Job]:
        return chain.from_iterable(lender.jobs() for lender in self._lenders.values())

    def pause(self) -> None:
        for lender in self._lenders.values():
            lender.pause()

    def main_controls(self) -> Sequence[str]:
        return self._step.controls if self._step else ()

    def side_controls(self) -> list[Any]:
        """A step hides most controls, so their values are listed instead."""

        def describe(reservoir: Reservoir, step: Step | None) -> dict[str, str]:
            if step is None:
                text = "Each step asks for a prediction, and then runs the experiment."
                return {"headline": "Guided lessons\n", "text": text}
            fixed = {k: v for k, v in settings_of(reservoir).items() if k in MAIN_FIELDS}
            lines = [wording.setting_text(k, v) for k, v in fixed.items() if k not in step.controls]
            return {"headline": "In this step\n", "text": "\n".join(lines)}

        return [self.note(describe, lambda: self.state.reservoir, lambda: self._step)]

    def __panel__(self) -> Any:
        return stack(self._guide, self._wide, self._cards)

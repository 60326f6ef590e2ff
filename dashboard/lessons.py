"""Guided lessons, read from TOML files: the built-in ones, and any that a teacher adds."""

import os
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from dashboard import links
from dashboard.files import ASSETS
from dashboard.plots.spec import plots_in
from dashboard.sidebar import MAIN_FIELDS, MORE_FIELDS
from dashboard.state import State
from qrc_core import checks

FORMAT = 1
EXTRA_LESSONS = "QRC_LESSONS"  # files or folders, separated as in PATH
# Where a lesson borrows from: the tab, and the modules that define its plots.
LENDERS = {
    "explore": ("trajectories", "scores"),
    "phases": ("phases", "phase_map"),
    "circuit": ("circuit",),
    "shots": ("shots", "shots_cost"),
}
PARTS = {"status": "explore", "circuit": "circuit"}
_KEPT_FIELDS = ("tab", "theme", "projector", "lessons.")
_LESSON_KEYS = {"format": int, "title": str, "summary": str, "step": list}
_STEP_KEYS = {
    **{"title": str, "text": str, "show": list, "question": str, "choices": list},
    **{"answer": int, "explanation": str},
}


@dataclass(frozen=True)
class Step:
    title: str
    text: str
    controls: tuple[str, ...]
    show: tuple[str, ...]
    question: str
    choices: tuple[str, ...]
    answer: int  # counted from 1
    explanation: str
    before: dict[str, Any]  # the whole state while the question is open
    then: dict[str, Any]  # what changes once it is answered


@dataclass(frozen=True)
class Lesson:
    title: str
    summary: str
    steps: tuple[Step, ...]


@cache
def lender_of() -> dict[str, str]:
    """The tab that has each thing a step can show."""
    found = dict(PARTS)
    for tab, modules in reversed(LENDERS.items()):
        for name in modules:
            found |= {plot.name: tab for plot in plots_in(import_module(f"dashboard.plots.{name}"))}
    return found


def _check_keys(table: Any, required: dict[str, type], optional: dict[str, type]) -> None:
    if not isinstance(table, dict):
        raise ValueError("write each step under a line [[step]]")
    kinds = {int: "a whole number", str: "text in quotes", list: "a list", dict: "a table"}
    for key, value in table.items():
        kind = (required | optional)[checks.choice("each key", key, required | optional)]
        if not isinstance(value, kind):
            checks.refuse(key, kinds[kind], value)
    if missing := [key for key in required if not table.get(key)]:
        raise ValueError(f"{' and '.join(missing)} must be given")


def _flat(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield prefix + key, links.to_text(value)


def _fields(state: State, table: dict[str, Any]) -> dict[str, Any]:
    values, notices = links.parse(state, dict(_flat(table)))
    notices += [f"a lesson cannot set {key}" for key in values if key.startswith(_KEPT_FIELDS)]
    if notices:
        raise ValueError("; ".join(notices))
    return values


def _names(key: str, names: list[Any], allowed: Collection[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(checks.choice(f"each of {key}", name, allowed) for name in names))


def _prose(text: str) -> str:
    """Lines are joined; an empty line starts a paragraph."""
    return "\n".join(" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n"))


def _step(table: Any, state: State, shared: dict[str, Any]) -> Step:
    _check_keys(table, _STEP_KEYS, {"set": dict, "then": dict, "controls": list})
    checks.integer("the number of choices", len(table["choices"]), 2, 6)
    controls = (*MAIN_FIELDS, *MORE_FIELDS, "transport")
    return Step(
        **{key: _prose(table[key]) for key in ("title", "text", "question", "explanation")},
        controls=_names("controls", table.get("controls", []), controls),
        show=_names("show", table["show"], sorted(lender_of())),
        choices=tuple(map(str, table["choices"])),
        answer=checks.integer("answer", table["answer"], 1, len(table["choices"])),
        before=shared | _fields(state, table.get("set", {})),
        then=_fields(state, table.get("then", {})),
    )


def read_lesson(path: Path) -> Lesson:
    state, place = State(), ""
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if table.get("format") != FORMAT:
            checks.refuse(
                "format", f"{FORMAT} for this version of qrc-explorer", table.get("format")
            )
        _check_keys(table, _LESSON_KEYS, {"set": dict})
        shared = {k: field.default for k, field in state.fields() if not k.startswith(_KEPT_FIELDS)}
        shared |= _fields(state, table.get("set", {}))
        steps = []
        for number, step in enumerate(table["step"], 1):
            place = f", step {number}"
            steps.append(_step(step, state, shared))
    except ValueError as error:
        raise ValueError(f"Lesson {path}{place}: {error}") from None
    return Lesson(table["title"], _prose(table["summary"]), tuple(steps))


@cache
def all_lessons() -> dict[str, Lesson]:
    """By file name. A teacher's file replaces a built-in one of the same name."""
    extra = [Path(entry) for entry in os.environ.get(EXTRA_LESSONS, "").split(os.pathsep) if entry]
    lessons: dict[str, Lesson] = {}
    for place in (ASSETS / "lessons", *extra):
        files = sorted(place.glob("*.toml")) if place.is_dir() else [place]
        if not files:
            raise ValueError(f"{place} holds no lesson: their names end in .toml")
        lessons |= {file.stem: read_lesson(file) for file in files}
    return lessons

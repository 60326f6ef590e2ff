"""The whole page: header, sidebar and the open tab, kept in step with the address bar."""

from functools import partial
from importlib import import_module
from typing import Any
from urllib.parse import quote

import panel as pn
import param
from panel.custom import JSComponent

from dashboard import access, links
from dashboard.cards import PROJECTOR_SCALE, file_message
from dashboard.components import Note, component_source, stack
from dashboard.files import asset
from dashboard.plots.spec import Chapter
from dashboard.report.exploration import Exploration
from dashboard.report.html import render
from dashboard.session import Session
from dashboard.shortcuts import QuietPage, skip_optional_work
from dashboard.sidebar import Sidebar
from dashboard.state import TABS, State

# A browser learns the components' classes once, as it joins, so all must exist before the first.
for _tab in TABS:
    import_module(f"dashboard.views.{_tab}")

_SCRIPT_START = "import qrc_core as qrc\n\n"


def _report_file(exploration: Exploration, chapters: list[Chapter]) -> dict[str, str]:
    return file_message("qrc-report.html", render(exploration.report(chapters)).encode())


class Header(JSComponent):
    """Tabs, progress and the actions that apply to the whole page."""

    tabs = param.List(list(TABS))
    tab = param.String()
    query = param.String()
    scale = param.Number(1)
    activity = param.Dict({})
    narrow = param.Boolean(False, doc="Set by a phone, where the sidebar would cover the page.")

    _esm, _stylesheets = component_source("header")

    def __init__(self, session: Session) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0, styles={"min-width": "0"})
        self._session = session
        session.param.watch(lambda event: event.new and self._send_msg(event.new), "outbox")
        session.param.watch(lambda event: setattr(self, "activity", event.new), "activity")

    def _handle_msg(self, message: dict[str, str]) -> None:
        session, state = self._session, self._session.state
        match message.get("action"):
            case "tab" if message.get("tab") in TABS:
                state.tab = message["tab"]
            case "stop":
                session.stop()
            case "resume":
                session.resume()
            case "projector":
                state.projector = not state.projector
            case "python":
                script = session.view(state.tab).script() or session.view("explore").script()
                session.send({"script": _SCRIPT_START + script})
            case "export":
                chapters = [part for view in session.views.values() for part in view.chapters()]
                session.save(_report_file, Exploration.of(state), chapters)


def _theme(scale: float) -> dict[str, Any]:
    shared = {
        "shape": {"borderRadius": 8},
        "typography": {"fontSize": 13 * scale, "button": {"textTransform": "none"}},
    }
    dark = {"background": {"default": "#14131c", "paper": "#14131c"}}
    return {
        "light": {**shared, "palette": {"primary": {"main": "#6246d6"}}},
        "dark": {
            **shared,
            "palette": {"primary": {"main": "#8b74f0", "contrastText": "#fff"}, **dark},
        },
    }


_PAGE_STYLE = {
    "& .header": {"background": "#221a4a", "boxShadow": "none"},
    "& .header .MuiToolbar-root > .MuiBox-root": {"minWidth": 0},
    "& .MuiToolbar-root": {"minHeight": "56px"},
    "& .main": {
        "background": "color-mix(in srgb, var(--mui-palette-background-paper) 95%, #8073c0)"
    },
}


class Page:
    def __init__(self, query: dict[str, str]) -> None:
        self.state = state = State()
        values, notices = links.parse(state, query)
        state.update(values)
        self.session = session = Session(state)
        self._sidebar = Sidebar(session)
        self._header = Header(session)
        self._tabs: dict[str, pn.Column] = {}
        self._main = stack(styles={"padding": "10px 14px"})
        if notices:
            text = "; ".join(notices[:8]) + ". The defaults stand in."
            notice = Note(
                text, headline="Part of this link was ignored:", tone="warning", action="OK"
            )
            notice.param.watch(lambda _: self._main.remove(notice), "acted")
            self._main.append(notice)
        self.layout = QuietPage(
            header=[self._header, access.OwnerDoor()],
            sidebar=[self._sidebar],
            main=[self._main],
            meta_title="qrc-explorer",
            favicon="data:image/svg+xml," + quote(asset("logo.svg")),
            dark_theme=state.theme == "dark",
            sidebar_resizable=False,
            sx=_PAGE_STYLE,
        )
        self.layout.param.watch(
            lambda event: setattr(state, "theme", "dark" if event.new else "light"), "dark_theme"
        )
        fold_sidebar = partial(setattr, self.layout, "sidebar_open", False)
        self._header.param.watch(lambda _: session.post(fold_sidebar), "narrow")
        session.after_sync = self._follow_state
        session.open()

    def _follow_state(self) -> None:
        state = self.state
        if state.tab not in self._tabs:
            self._tabs[state.tab] = stack(self.session.view(state.tab))
            self._main.append(self._tabs[state.tab])
        for tab, content in self._tabs.items():
            content.visible = tab == state.tab
        self._sidebar.arrange()
        scale = PROJECTOR_SCALE if state.projector else 1
        self._header.param.update(tab=state.tab, query=links.query(state), scale=scale)
        self.layout.param.update(theme_config=_theme(scale), sidebar_width=round(250 * scale**0.5))


def serve_page() -> None:
    skip_optional_work()
    pn.extension()  # naming none keeps the scripts of all that were merely imported off the page
    query = {
        key: values[-1].decode(errors="replace") for key, values in pn.state.session_args.items()
    }
    page = Page(query)
    pn.state.on_session_destroyed(lambda _: page.session.close())
    page.layout.servable(title="qrc-explorer", location=False)
    page.layout.leave_plots_alone()

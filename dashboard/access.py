"""Who is on the page: the machine's owner or a visitor, and whether a key may travel to it.

The owner's token rides in a link's fragment, which browsers send to no server and so to no log.
The page takes it out of the address bar and proves it over its websocket.
"""

import secrets
from collections.abc import Callable
from ipaddress import ip_address
from typing import Any

import panel as pn
import param
from panel.custom import JSComponent

from dashboard.components import component_source
from dashboard.files import asset

_TOKEN = secrets.token_urlsafe(24)  # new at each start
_FORWARDED = ("X-Forwarded-For", "X-Forwarded-Proto", "X-Real-Ip", "Forwarded")


class Visitor(param.Parameterized):
    is_owner = param.Boolean(False, doc="Turns True a moment after the owner link has loaded.")
    is_secure = param.Boolean(False, doc="The page came over HTTPS, or from this machine.")


_visitors: dict[str, Visitor] = {}  # by session


def announce_owner_link(base_url: str) -> None:
    print(
        "To use this machine's IBM Quantum account, open the owner link, and do not share it:\n"
        f"    {base_url}#owner={_TOKEN}",
        flush=True,
    )


def _is_this_machine(host: str | None) -> bool:
    try:
        return ip_address((host or "").strip("[]").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host == "localhost"


def is_secure(request: Any) -> bool:
    """A proxy on this machine makes every visitor look local, so its headers count too."""
    if getattr(request, "protocol", None) == "https":
        return True
    if not _is_this_machine(getattr(request, "remote_ip", None)):
        return False
    if any(name in request.headers for name in _FORWARDED):
        return request.headers.get("X-Forwarded-Proto") == "https"
    return _is_this_machine(request.host_name)


def visitor() -> Visitor:
    """The one of the page that is being served. Call it on the page's event loop."""
    context = getattr(pn.state.curdoc, "session_context", None)
    if context is None:
        return Visitor()
    if context.id not in _visitors:
        _visitors[context.id] = Visitor(is_secure=is_secure(context.request))
        pn.state.on_session_destroyed(lambda gone: _visitors.pop(gone.id, None))
    return _visitors[context.id]


class OwnerDoor(JSComponent):
    """Invisible. It belongs somewhere that every page renders."""

    _esm = asset("components/owner.js")

    def __init__(self) -> None:
        super().__init__(width=0, height=0, margin=0)
        self._visitor = visitor()

    def _handle_msg(self, offered: Any) -> None:
        if isinstance(offered, str) and secrets.compare_digest(ascii(offered), ascii(_TOKEN)):
            self._visitor.is_owner = True


class KeyField(JSComponent):
    """Takes an API key as a message. As a widget's value it would be kept in the document."""

    _esm, _stylesheets = component_source("key")

    def __init__(self, on_key: Callable[[str], None], **params: Any) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0, **params)
        self._on_key = on_key

    def _handle_msg(self, key: Any) -> None:
        self._on_key(str(key))

"""A file picker and drop target whose large files arrive in pieces, so the page survives them."""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import param
from panel.custom import JSComponent

from dashboard.components import component_source


@dataclass(frozen=True, eq=False)
class UploadedFile:
    """Held in one page's memory only. ``name`` is the visitor's text, never a path to open."""

    name: str
    content: bytes = field(repr=False)

    def open(self) -> io.BytesIO:
        return io.BytesIO(self.content)


class Upload(JSComponent):
    """Calls ``on_file`` on the event loop once a whole file has arrived.

    A file over ``max_bytes`` is refused in the browser, before any of it is sent.
    """

    label = param.String("Upload a file")
    accept = param.String(doc='Extensions that the file dialog offers, such as ".csv,.npy".')
    max_bytes = param.Integer(100_000_000, bounds=(1, None))

    _esm, _stylesheets = component_source("upload")

    def __init__(self, on_file: Callable[[UploadedFile], object], **params: Any) -> None:
        size = {} if "width" in params else {"sizing_mode": "stretch_width"}
        super().__init__(**{"margin": (5, 0), **size, **params})
        self._on_file, self._received = on_file, io.BytesIO()
        self._limit = self.max_bytes  # the browser could change the parameter

    def _handle_msg(self, message: dict[str, Any]) -> None:
        reply, size = {"transfer": message["transfer"]}, message["size"]
        if message["offset"] == 0:
            self._received = io.BytesIO()
        is_next = message["offset"] == self._received.tell()
        self._received.write(base64.b64decode(message["piece"]))
        received = self._received.tell()
        if not is_next or not received <= size <= self._limit:
            self._received = io.BytesIO()
            self._send_msg(reply | {"error": "The upload was interrupted. Try it again."})
            return
        self._send_msg(reply | {"received": received})
        if received == size:
            content, self._received = self._received.getvalue(), io.BytesIO()
            self._on_file(UploadedFile(str(message["name"])[:200], content))

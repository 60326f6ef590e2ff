"""What happens once, when the server starts."""

import logging
from argparse import ArgumentParser
from typing import Any

from tornado.websocket import WebSocketClosedError

from dashboard import access, warmup


def _is_news(record: logging.LogRecord) -> bool:
    """Panel logs a traceback whenever a browser leaves while an update is on its way to it."""
    return not (record.exc_info and isinstance(record.exc_info[1], WebSocketClosedError))


def on_start(home: str) -> None:
    logging.getLogger("asyncio").addFilter(_is_news)
    access.announce_owner_link(home)
    warmup.start()


def on_server_loaded(server_context: Any) -> None:
    """Called by ``panel serve``, which tells a hook its address only through the command line."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    for option, default in (("--port", "5006"), ("--prefix", ""), ("--ssl-certfile", "")):
        parser.add_argument(option, default=default)
    given, _ = parser.parse_known_args()
    origin = f"http{'s' * bool(given.ssl_certfile)}://localhost:{given.port}"
    prefix = f"/{given.prefix.strip('/')}".rstrip("/")
    on_start(origin + prefix + server_context.application_context.url)

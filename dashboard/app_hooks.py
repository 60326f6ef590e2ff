"""What happens once, when the server starts."""

import logging
from argparse import ArgumentParser
from traceback import walk_tb
from typing import Any

from tornado.websocket import WebSocketClosedError

from dashboard import access, warmup


def _is_news(record: logging.LogRecord) -> bool:
    """A browser that leaves while an update or a ping is on its way to it causes a traceback."""
    _, error, trace = record.exc_info or (None, None, None)
    is_closing = any(frame.f_code.co_name == "on_close" for frame, _ in walk_tb(trace))
    is_closed_twice = isinstance(error, AssertionError) and is_closing
    return not (isinstance(error, WebSocketClosedError) or is_closed_twice)


def on_start(home: str) -> None:
    for logger in ("asyncio", "tornado.application"):
        logging.getLogger(logger).addFilter(_is_news)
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

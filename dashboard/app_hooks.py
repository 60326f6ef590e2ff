"""What happens once, when the server starts."""

from argparse import ArgumentParser
from typing import Any


def on_start(home: str) -> None:
    from dashboard import access, warmup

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

"""What ``panel serve dashboard`` runs once."""

from typing import Any


def on_server_loaded(server_context: Any) -> None:
    from dashboard import warmup

    warmup.start()

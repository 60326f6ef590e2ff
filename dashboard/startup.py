"""What happens once, when either ``panel serve`` or ``qrc serve`` starts."""

from dashboard import warmup


def on_start(home: str) -> None:
    warmup.start()

"""Where the styles, scripts, templates and lesson texts are."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the assets inside the package; a checkout has them beside it.
ASSETS = _PACKAGE / "assets" if (_PACKAGE / "assets").is_dir() else _PACKAGE.parent / "assets"


@cache
def asset(*names: str) -> str:
    """The text of one asset, or of several joined."""
    return "\n".join((ASSETS / name).read_text(encoding="utf-8") for name in names)

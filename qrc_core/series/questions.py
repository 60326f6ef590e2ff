"""What the reader asks when a file can be read in more than one way."""

from collections.abc import Iterable, Mapping
from typing import Any

Answers = Mapping[str, Mapping[str, Any]]


class Question(ValueError):
    """The file is ambiguous. ``answers`` maps each reading to the options that select it."""

    def __init__(self, cause: str, answers: Answers) -> None:
        super().__init__(cause, answers)
        self.cause, self.answers = cause, answers

    def __str__(self) -> str:
        lines = (
            "  "
            + ", ".join(f"{name}={value!r}" for name, value in options.items())
            + f"  ({label})"
            for label, options in self.answers.items()
        )
        return "\n".join([f"{self.cause} Pass one of:", *lines])


def quoted(text: object) -> str:
    """A cell or a name for a message: short, and with control characters spelled out."""
    text = str(text)
    return repr(text if len(text) <= 40 else text[:39] + "…")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def in_rows(rows: Iterable[int], most: int = 10) -> str:
    """
    >>> in_rows([4]), in_rows([4, 7, 9], most=2)
    ('row 4', 'rows 4, 7 and 1 more')
    """
    listed = list(rows)
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return f"row{'s' * (len(listed) > 1)} " + ", ".join(map(str, listed[:most])) + more

"""How a run divides into warm-up, training and test cycles."""

from dataclasses import dataclass

from qrc_core import checks


@dataclass(frozen=True)
class Split:
    """Three consecutive blocks of cycles. The defaults are those of Kobayashi et al."""

    warmup: int = 500
    train: int = 2000
    test: int = 2000

    def __post_init__(self) -> None:
        for name, least in (("warmup", 0), ("train", 2), ("test", 2)):
            object.__setattr__(self, name, checks.integer(name, getattr(self, name), least))

    @property
    def test_start(self) -> int:
        return self.warmup + self.train

    @property
    def cycles(self) -> int:
        return self.test_start + self.test


def checked_split(split: object) -> Split:
    """``split`` itself, or the default for None."""
    if split is None:
        return Split()
    if not isinstance(split, Split):
        checks.refuse("split", "a Split(warmup, train, test)", split)
    return split

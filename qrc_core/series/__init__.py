"""A person's own series, read from a file as they saved it."""

from qrc_core.series.files import MAX_BYTES, MAX_VALUES
from qrc_core.series.questions import Question
from qrc_core.series.reader import read_series
from qrc_core.series.spacing import timeline

__all__ = ["MAX_BYTES", "MAX_VALUES", "Question", "read_series", "timeline"]

"""One progress count over several steps."""

from qrc_core.sweep import Progress


def progress_of_part(progress: Progress | None, index: int, parts: int) -> Progress | None:
    """A callback for step ``index`` of ``parts``, each of which gets an equal share."""
    if progress is None:
        return None
    return lambda done, total: progress(index * total + done, parts * total)

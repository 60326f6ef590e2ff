"""Work that Panel does for every update and every visitor, and that this page does not need."""

from typing import Any

import panel as pn
import panel_material_ui as pmui
from bokeh.settings import settings
from panel.util import edit_readonly


class TagsOnlyItself:
    """For components that hold plots.

    After each change, Panel 1.9 walks all the models below a component to tag them, which its
    children have done already. That took nine tenths of the time of a slider's move.
    """

    @classmethod
    def _patch_datamodel_ref(cls, model: Any, ref: str, *_: Any, **__: Any) -> None:
        if f"__ref:{ref}" not in model.tags:
            model.tags.append(f"__ref:{ref}")


class QuietPage(TagsOnlyItself, pmui.Page):
    """A page that is not told, with a message, each time any visitor's request starts or ends."""

    def __init__(self, **params: Any) -> None:
        super().__init__(busy_indicator=None, **params)
        with edit_readonly(self):
            self.busy = False  # ends the link in panel-material-ui 0.16

    def _watch_busy(self) -> None:
        """Where later versions make it."""


def skip_optional_work() -> None:
    settings.perform_document_validation.set_value(False)  # one more walk, on every visit
    pn.config.browser_info = False

"""Work that Panel does for every update and every visitor, and that this page does not need."""

from functools import cache
from typing import Any

import panel as pn
import panel_material_ui as pmui
from bokeh.core.has_props import HasProps
from bokeh.core.property.descriptors import PropertyDescriptor
from bokeh.models import Axis, Grid, Plot
from bokeh.settings import settings
from panel.io.state import set_curdoc
from panel.util import edit_readonly

_FRESH = object()  # marks a default that each model needs its own copy of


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

    def leave_plots_alone(self) -> None:
        """Otherwise the browser restyles every axis, and sends each change back to the server."""
        styled = {kind.__name__: sorted(kind.properties()) for kind in (Axis, Grid, Plot)}
        self._custom_theme: Any = type(self._custom_theme)(styled)  # 0.16 takes the names only


def _remember_defaults() -> None:
    """Bokeh builds and validates a default anew on each read: half the cost of a visit."""
    compute = PropertyDescriptor._get_default
    known: dict[tuple[type, str], Any] = {}

    def default(descriptor: Any, model: Any) -> Any:
        key = type(model), descriptor.name
        if descriptor.name in (model.themed_values() or ()):
            return compute(descriptor, model)
        if key not in known:
            known[key] = (
                _FRESH if descriptor.has_unstable_default(model) else compute(descriptor, model)
            )
        return compute(descriptor, model) if known[key] is _FRESH else known[key]

    PropertyDescriptor._get_default = default
    HasProps.themed_values = lambda model: vars(model).get("__themed_values__")  # no exception


@cache
def skip_optional_work() -> None:
    _remember_defaults()
    settings.perform_document_validation.set_value(False)  # one more walk, on every visit
    with set_curdoc(None):  # for every page, not only the one being served
        pn.config.browser_info = False

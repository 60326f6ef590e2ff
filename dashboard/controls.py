"""Widgets bound to fields of the state. Label, help and bounds come from the field."""

from collections.abc import Callable, Iterable
from typing import Any

import panel_material_ui as pmui
import param

from dashboard.components import stack


def _look(field: param.Parameter, params: dict[str, Any]) -> dict[str, Any]:
    size = {} if "width" in params else {"sizing_mode": "stretch_width"}
    return {"label": field.label, "description": field.doc, "margin": (5, 0), **size, **params}


def _current(field: param.Parameter) -> Any:
    return getattr(field.owner, field.name)


def bind(
    widget: Any,
    field: param.Parameter,
    show: Callable[[Any], None] | None = None,
    also: param.Parameter | None = None,
) -> Any:
    """Keep the widget's value and the field equal. A value that the field refuses is taken back."""
    showing = False

    def to_widget(*_: Any) -> None:
        nonlocal showing
        showing = True
        try:
            show(_current(field)) if show else setattr(widget, "value", _current(field))
        finally:
            showing = False

    def to_field(event: param.parameterized.Event) -> None:
        if showing:
            return
        try:
            field._validate(event.new)
        except (ValueError, TypeError):
            to_widget()
        else:
            setattr(field.owner, field.name, event.new)

    to_widget()
    widget.param.watch(to_field, "value")
    for source in filter(None, (field, also)):
        source.owner.param.watch(to_widget, source.name)
    return widget


def slider(
    field: param.Parameter,
    stops: Iterable[float] | Callable[[], Iterable[float]],
    text: Callable[[Any], str] = "{:g}".format,
    *,
    stops_follow: param.Parameter | None = None,
    **params: Any,
) -> pmui.DiscreteSlider:
    """A slider over chosen stops. A value from a link or a click becomes one more stop."""
    widget = pmui.DiscreteSlider(
        options={"": 0}, value=0, **_look(field, {"size": "small", **params})
    )
    fixed = None if callable(stops) else list(stops)

    def show(value: float) -> None:
        values = sorted({*(stops() if callable(stops) else fixed or ()), value})
        names = [text(stop) for stop in values]
        names = [
            str(stop) if names.count(n) > 1 else n for n, stop in zip(names, values, strict=True)
        ]
        if value not in widget.values or len(set(values) ^ set(widget.values)) > 1:
            widget.param.update(options=dict(zip(names, values, strict=True)), value=value)
            widget.param.trigger("value")  # its index has moved
        else:
            widget.value = value

    return bind(widget, field, show, stops_follow)


def select(
    field: param.Parameter,
    options: dict[str, Any] | Callable[[], dict[str, Any]] | None = None,
    *,
    options_follow: param.Parameter | None = None,
    **params: Any,
) -> pmui.Select:
    """A drop-down list of ``options`` (label → value), by default the field's own choices."""
    widget = pmui.Select(**_look(field, {"size": "small", **params}))

    def show(value: Any) -> None:
        offered = options() if callable(options) else options or dict(field.get_range())
        extra = {} if value in offered.values() else {str(value): value}
        widget.param.update(options=offered | extra, value=value)

    return bind(widget, field, show, options_follow)


def number(field: param.Parameter, **params: Any) -> Any:
    kind = pmui.IntInput if isinstance(field, param.Integer) else pmui.FloatInput
    start, end = field.bounds
    return bind(kind(start=start, end=end, **_look(field, {"size": "small", **params})), field)


def switch(field: param.Parameter, **params: Any) -> pmui.Switch:
    return bind(
        pmui.Switch(**_look(field, {"size": "small", "sizing_mode": None, **params})), field
    )


def button(label: str, on_click: Callable[[], Any], **params: Any) -> pmui.Button:
    look = {"variant": "outlined", "size": "small", "margin": (5, 0), **params}
    return pmui.Button(label=label, on_click=lambda _: on_click(), **look)


def choices(field: param.Parameter, options: dict[str, Any], **params: Any) -> pmui.MultiChoice:
    """Several of ``options`` (label → value), for a list field."""
    return bind(pmui.MultiChoice(options=options, **_look(field, params)), field)


def fold(label: str, build: Callable[[], list[Any]]) -> Any:
    """Widgets behind a button, built when first unfolded."""

    def toggle() -> None:
        if len(folded) == 1:
            folded.append(stack(*build(), visible=False))
        folded[1].visible = not folded[1].visible
        opener.end_icon = "expand_less" if folded[1].visible else "expand_more"

    opener = button(label, toggle, variant="text", end_icon="expand_more", margin=0)
    folded = stack(opener)
    return folded

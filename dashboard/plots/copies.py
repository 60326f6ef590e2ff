"""Copies of a finished Bokeh figure. Building and validating it again costs ten times as much."""

from collections import defaultdict
from typing import Any

from bokeh.core.property.wrappers import PropertyValueContainer
from bokeh.model import Model


def copy_of(figure: Model) -> Model:
    """New models with new ids, for ``figure`` and all that it refers to."""
    return _copy(figure, {})


def _copy(value: Any, copies: dict[str, Model]) -> Any:
    if isinstance(value, Model):
        return copies.get(value.id) or _copy_model(value, copies)
    if isinstance(value, defaultdict):
        return value.copy()
    if isinstance(value, dict):
        return type(value)({key: _copy(item, copies) for key, item in value.items()})
    if isinstance(value, list | set):
        return type(value)([_copy(item, copies) for item in value])
    return value


def _copy_model(model: Model, copies: dict[str, Model]) -> Model:
    copy = copies[model.id] = Model.__new__(type(model))
    vars(copy).update(_copy(vars(model), copies), _id=copy.id)
    for name, value in (copy._unstable_default_values | copy._property_values).items():
        if isinstance(value, PropertyValueContainer):
            value._register_owner(copy, copy.lookup(name))
    return copy

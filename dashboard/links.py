"""The state as the query of a link, and back."""

import math
import reprlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import param

from dashboard.state import State

MAX_FIELD_LENGTH = 2000
_NOT_STATE = "bokeh-"  # read by the server itself


def to_text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(to_text, value))
    if isinstance(value, bool):
        return str(int(value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def from_text(field: param.Parameter, text: str) -> Any:
    """The value that ``text`` spells. Raises ValueError if the field cannot take it."""
    if len(text) > MAX_FIELD_LENGTH:
        raise ValueError("too long")
    parts = [part.strip() for part in text.split(",") if part.strip()]
    value: Any = text
    if isinstance(field, param.Selector | param.Boolean):
        choices = {to_text(choice): choice for choice in getattr(field, "objects", (False, True))}
        is_list = isinstance(field, param.ListSelector)
        if not set(parts if is_list else [text]) <= set(choices):
            raise ValueError("not among the choices")
        value = [choices[part] for part in parts] if is_list else choices[text]
    elif isinstance(field, param.List):
        value = [(field.item_type or str)(part) for part in parts]
    elif isinstance(field, param.Number):
        if field.allow_None and text == "None":
            return None
        value = float(text)
        if math.isnan(value):
            raise ValueError("not a number")
        if isinstance(field, param.Integer) and value.is_integer():
            value = int(value)
    field._validate(value)
    return value


def _allowed(field: param.Parameter) -> str:
    if isinstance(field, param.Selector):
        return f"among {', '.join(map(to_text, field.objects))}"
    if isinstance(field, param.Number) and field.bounds:
        kind = "a whole number" if isinstance(field, param.Integer) else "a number"
        return f"{kind} from {field.bounds[0]} to {field.bounds[1]}"
    return getattr(field, "allowed", "0 or 1" if isinstance(field, param.Boolean) else "valid")


def parse(state: State, texts: Mapping[str, str]) -> tuple[dict[str, Any], list[str]]:
    """The values that can be used, and a notice for each field that cannot."""
    fields, values, notices = dict(state.fields()), {}, []
    for key, text in texts.items():
        if key.startswith(_NOT_STATE):
            continue
        if key not in fields:
            notices.append(f"{reprlib.repr(key)} is not a setting")
            continue
        try:
            values[key] = from_text(fields[key], text)
        except (ValueError, TypeError):
            notices.append(f"{key} must be {_allowed(fields[key])}, not {reprlib.repr(text)}")
    return values, notices


def fields_of(link: str) -> dict[str, str]:
    return dict(parse_qsl(urlsplit(link).query, keep_blank_values=True))


def query(state: State, without: tuple[str, ...] = ()) -> str:
    """The tab, the seed, and every other field that is not at its default."""
    changed = {
        key: to_text(value)
        for key, field in state.fields()
        if not key.startswith(without)
        if (value := getattr(field.owner, field.name)) != field.default or key in ("tab", "seed")
    }
    return urlencode(changed, safe=",")

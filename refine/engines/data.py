"""A model's values as JSON data, and back. Data names no module: its classes come from the type that it is read as."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from typing import Any, get_args, get_type_hints

from geeg.spec.language import Cycle, Sort
from geeg.spec.language import types as t
from geeg.spec.language.primitives import record
from geeg.spec.language.state import State, restore, state_of

_EXACT = 1 << 53
"""JSON readers may round an integer from here on."""

_ITEMS = {"set": set, "frozenset": frozenset, "list": list, "deque": deque, "tuple": tuple, "cycle": Cycle}
_ENTRIES = {"dict": dict, "counter": Counter}
_TAGS = {cls: tag for tag, cls in (_ITEMS | _ENTRIES).items()}
_NAMED: dict[str, type[t.Type]] = {"sort": t.Identifier, "enum": t.Enumeration, "record": t.Record, "machine": t.Object}


class Misfit(ValueError):
    """A value has no form as data, or some data is no value of its type."""


def to_data(value: Any) -> Any:
    """Equal sets and dicts give equal data, whatever their order."""
    cls = getattr(value, "_plain", type(value))
    if value is None or cls in (bool, str):
        return value
    if cls is int:
        return value if abs(value) < _EXACT else {"int": hex(value)}
    if cls is bytes or cls is float:
        return {cls.__name__: value.hex()}
    if isinstance(value, Sort):
        return {"sort": _name(cls), "value": to_data(value.value)}
    if isinstance(value, Enum) and value.name in cls.__members__:
        return {"enum": _name(cls), "value": value.name}
    if isinstance(value, State):
        return {"machine": _name(cls), "value": {name: to_data(item) for name, item in state_of(value).items()}}
    if (names := t.names_of(cls)) is not None:
        return {"record": _name(cls), "value": {name: to_data(getattr(value, name)) for name in names}}
    if cls not in _TAGS:
        raise Misfit(f"a {cls.__name__} cannot be stored as data")
    if _TAGS[cls] in _ENTRIES:
        return {_TAGS[cls]: sorted(([to_data(key), to_data(item)] for key, item in value.items()), key=repr)}
    items = list(map(to_data, value.order if cls is Cycle else value))
    return {_TAGS[cls]: sorted(items, key=repr) if cls in (set, frozenset) else items}


def from_data(data: Any, kind: t.Type) -> Any:
    """The value, in plain containers. An integer's declared range is not checked."""
    inner = None
    for variant in t.variants(kind):
        try:
            return _read(data, variant)
        except Misfit as misfit:
            inner = misfit
        except (TypeError, ValueError, LookupError, OverflowError):
            pass
    raise inner or Misfit(f"{_described(data)} is not of the type {kind}")


def _read(data: Any, kind: t.Type) -> Any:
    """Raises `Misfit` if a part does not fit, and one of Python's own errors if the whole does not."""
    is_open = isinstance(kind, t.Foreign)
    if isinstance(data, dict) and len(data) == 2:
        [(tag, name)] = [entry for entry in data.items() if entry[0] != "value"]
        return _read_named(tag, name, data["value"], kind)
    [(tag, body)] = data.items() if isinstance(data, dict) else [(None, data)]
    if tag in _ITEMS and type(body) is list:
        cls = _ITEMS[tag]
        if cls is tuple and isinstance(kind, t.Record) and kind.cls is tuple:
            return tuple(from_data(*pair) for pair in list(zip(body, kind.types, strict=True)))
        if is_open or kind.cls is cls or {cls, kind.cls} == {set, frozenset}:
            return cls(from_data(item, kind if is_open else kind.parts[0]) for item in body)
    elif tag in _ENTRIES and type(body) is list:
        if is_open or isinstance(kind, t.Map):
            keys, values = (kind, kind) if is_open else kind.parts
            entries = {from_data(key, keys): from_data(item, values) for key, item in body}
            return Counter(entries) if tag == "counter" or kind.cls is Counter else entries
    else:
        value = body if tag is None else {"int": _integer, "bytes": bytes.fromhex, "float": float.fromhex}[tag](body)
        if not isinstance(data, list | float) and (is_open or isinstance(value, kind.cls)):
            return value
    raise TypeError


def _read_named(tag: str, name: str, body: Any, kind: t.Type) -> Any:
    is_open = isinstance(kind, t.Foreign)
    classes = _mentioned(kind.cls, set()) if is_open else [kind.cls] if type(kind) is _NAMED[tag] else []
    [cls, *_] = [cls for cls in classes if _name(cls) == name]
    if tag == "sort" and issubclass(cls, Sort):
        return cls(from_data(body, t.union_of([t.INT, t.STR, t.BYTES])))
    if tag == "enum" and issubclass(cls, Enum):
        return cls[body]
    if is_open and tag == "record" and t.names_of(cls) is not None:
        return cls(**{field: from_data(item, kind) for field, item in dict(body).items()})
    if not isinstance(kind, t.Record):
        raise TypeError
    if set(body) != set(kind.names):
        raise Misfit(f"{name} had the fields ({', '.join(body)}), and now has ({', '.join(kind.names)})")
    fields = {field: from_data(body[field], kind.type_of(field)) for field in kind.names}
    return restore(cls, fields) if tag == "machine" else record(kind, tuple(fields.values()))


def _mentioned(annotation: Any, seen: set[type]) -> Iterator[Any]:
    """The classes in an annotation from outside the language."""
    parts = list(get_args(annotation))
    if isinstance(annotation, type) and annotation not in seen:
        seen.add(annotation)
        yield annotation
        with suppress(NameError):
            parts += get_type_hints(annotation).values() if t.names_of(annotation) else ()
    for part in parts:
        yield from _mentioned(type(part) if isinstance(part, Enum) else part, seen)


def _integer(text: str) -> int:
    return int(text, 16)


def _name(cls: type) -> str:
    return cls.__qualname__.rpartition("<locals>.")[2]


def _described(data: Any) -> str:
    for tag in _NAMED if isinstance(data, dict) else ():
        if tag in data:
            return f"the {tag} {data[tag]}" + (f".{data.get('value')}" if tag == "enum" else "")
    return f"{data!r:.60}"

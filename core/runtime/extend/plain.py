"""Between an application's plain values, in which a member is its name, and an extension's."""

from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from geeg.core.runtime.codec import member_for
from geeg.core.runtime.limits import Limits
from geeg.spec.extension.values import Headers, headers_from, headers_in
from geeg.spec.language import Sort, refuse
from geeg.spec.language import types as t
from geeg.spec.language.primitives import conforms
from geeg.spec.language.state import State, state_of


def imported(value: Any, kind: t.Type, what: str, limits: Limits) -> Any:
    """A copy of a value, as one of a declared type. `what` names it in an error."""
    if isinstance(kind, t.Foreign):
        return value
    if isinstance(kind, t.Union):
        options = [each for each in kind.variants if not isinstance(each, t.Texts) or value in each.values]
        if not any(isinstance(each, t.Identifier | t.Enumeration) for each in options):  # No other takes a text.
            options = list(kind.variants)
        for variant in sorted(options, key=lambda variant: type(value) is not variant.cls):
            if type(value) is variant.cls:
                return imported(value, variant, what, limits)
            with suppress(TypeError):
                return imported(value, variant, what, limits)
    elif kind.cls is Headers and isinstance(value, Mapping):
        return headers_from(limits.payload(b"", value).headers)
    elif isinstance(kind, t.Identifier) and isinstance(value, str) and kind.cls is not Headers:
        return kind.cls(limits.name(value))
    elif isinstance(kind, t.Enumeration) and (member := member_for(value, kind.cls, by_name=False)) is not None:
        return member
    elif kind.cls is bytes and isinstance(value, bytes | bytearray | memoryview):
        return _in_range(bytes(value), kind, what)
    elif kind.cls is str and isinstance(value, str):
        return _in_range(str.__str__(value), kind, what)  # A proof has taken it for no member of a StrEnum.
    elif isinstance(kind, t.Record) and kind.cls is not tuple:
        if type(value) is kind.cls or isinstance(value, Mapping):
            return _record(value, kind, what, limits)
        if t.is_tuple(kind) and type(value) in (list, tuple):
            return kind.cls(*_container(value, kind, what, limits))
    elif kind.parts:
        if isinstance(value, Mapping if isinstance(kind, t.Map) else Iterable) and not isinstance(value, str | bytes):
            return _container(value, kind, what, limits)
    elif isinstance(value, kind.cls) and (kind is t.BOOL or type(value) is not bool):
        return _in_range(value, kind, what)
    hint = "; call .encode() on it" if kind.cls is bytes and isinstance(value, str) else ""
    if isinstance(getattr(value, "name", None), str) and any(isinstance(k, t.Identifier) for k in t.variants(kind)):
        hint = "; give its name"
    raise TypeError(f"{what} must be {kind}, not {type(value).__name__}{hint}")


def _in_range(value: Any, kind: t.Type, what: str) -> Any:
    if not conforms(value, kind):
        refuse(f"{what} cannot be {value!r:.80}: it is {_range(kind)}")
    return value


def _range(kind: Any) -> str:
    if isinstance(kind, t.Texts):
        return " or ".join(map(repr, kind.values))
    ends = [f"{word} {end}" for word, end in (("at least", kind.low), ("at most", kind.high)) if end is not None]
    return " and ".join(ends)


def _record(value: Any, kind: t.Record, what: str, limits: Limits) -> Any:
    given = value if isinstance(value, Mapping) else {name: getattr(value, name) for name in kind.names}
    if unknown := [name for name in given if name not in kind.names]:
        raise TypeError(f"{what} has no field {unknown[0]!r:.80}; it has: {', '.join(kind.names)}")
    return kind.cls(**{name: imported(given[name], kind.type_of(name), f"{what}.{name}", limits) for name in given})


def _container(value: Any, kind: t.Type, what: str, limits: Limits) -> Any:
    items = list(value.items() if isinstance(value, Mapping) else value)
    if isinstance(kind, t.Record):
        if len(items) != len(kind.parts):
            raise TypeError(f"{what} must have {len(kind.parts)} items, not {len(items)}")
        return tuple(imported(item, part, what, limits) for item, part in zip(items, kind.parts, strict=True))
    item_kind = t.tuple_of(kind.parts) if isinstance(kind, t.Map) else kind.parts[0]
    made = [imported(item, item_kind, f"an item of {what}", limits) for item in items]
    return kind.cls(dict(made) if isinstance(kind, t.Map) else made)


class _Headers(dict[str, str]):
    """It can be in a record that is in a set."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def exported(value: Any) -> Any:
    """A copy, with names in place of members, channels and ids, and dicts in place of headers."""
    if isinstance(value, Sort):
        return _Headers(headers_in(value)) if isinstance(value, Headers) else value.value
    if isinstance(value, State):
        return exported(state_of(value))
    if (names := t.names_of(type(value))) is not None:
        return type(value)(**{name: exported(getattr(value, name)) for name in names})
    cls = getattr(value, "_plain", type(value))
    if isinstance(value, dict):
        return cls({exported(key): exported(item) for key, item in value.items()})
    return cls(map(exported, value)) if cls in (set, frozenset, tuple, list, deque) else value

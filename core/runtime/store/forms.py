"""A type's *form* is its description as data. With it, a value can be read after its classes have changed or gone.

A value that is read so is *loose*: a dataclass or a machine is a dict of its fields, an enum is its member's name, and
an extension's own sort is what it wraps.
"""

import dataclasses
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from geeg.core.runtime.codec import SPECIAL, Misfit, codec_of, hashable, member_for, tag_of
from geeg.core.runtime.store.cells import Rows
from geeg.core.runtime.store.holders import built, shape_of
from geeg.spec.language import Sort
from geeg.spec.language import types as t
from geeg.spec.language.primitives import conforms

Form = list[Any]

_GIVEN = {cls.__name__: codec for cls, codec in SPECIAL.items()}
_CONTAINERS = {cls.__name__: cls for cls in (set, frozenset, list, deque, tuple, dict, Counter)}


def form_of(kind: t.Type) -> Form:
    name, parts = getattr(kind.cls, "__name__", ""), [form_of(part) for part in kind.parts]
    if kind.cls in SPECIAL:
        return ["given", name, *(sorted(map(ascii, kind.values)) if isinstance(kind, t.Texts) else ())]
    match kind:
        case t.Int():
            return ["int", *(None if end is None else str(end) for end in (kind.low, kind.high))]
        case t.Enumeration():
            return ["enum", name, sorted(kind.cls.__members__)]
        case t.Identifier():
            return ["sort", name]
        case t.Union():
            return ["union", dict(zip(map(tag_of, kind.variants), parts, strict=True))]
        case t.Record() if kind.cls is tuple:
            return ["tuple", parts]
        case t.Record():
            return ["machine" if isinstance(kind, t.Object) else "record", name, list(kind.names), parts]
        case t.Map():
            return ["map", name, *parts]
    return ["items", name, *parts] if parts else ["atom", name]


class _Fields(dict[str, Any]):
    """It can be a key, and remembers its class's name, so as to find its variant of a union."""

    origin = ""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self.values()))


class _Name(str):
    origin = ""


def _from(origin: str, value: Any) -> Any:
    value.origin = origin
    return value


def loose(stored: Any, form: Form) -> Any:
    """From a holder's rows, or from what MessagePack holds."""
    is_rows = type(stored) is Rows
    match form:
        case ["given", name, *_]:
            return _GIVEN[name].read(stored)
        case ["int", *_]:
            return codec_of(t.INT).read(stored)
        case ["enum" | "sort", name, *_]:
            return _from(name, _Name(stored)) if type(stored) is str else hashable(stored)
        case ["union", variants] if stored is not None:
            others = [each for tag, each in variants.items() if tag != "NoneType"]
            if is_rows:
                return loose(stored, next(filter(_is_holder, others)))
            return loose(stored, others[0]) if len(others) == 1 else loose(stored[1], variants[stored[0]])
        case ["tuple", parts]:
            return tuple(map(loose, stored, parts))
        case ["machine" | "record", name, names, parts]:
            forms, pairs = dict(zip(names, parts, strict=True)), stored if is_rows else zip(names, stored, strict=False)
            return _from(name, _Fields({field: loose(value, forms[field]) for field, value in pairs}))
        case ["map", name, key, item]:
            return _CONTAINERS[name]({loose(k, key): loose(v, item) for k, v in stored})
        case ["items", name, item]:
            if is_rows:
                stored = [k for k, _ in stored] if name == "set" else [v for _, v in sorted(stored)]
            return _CONTAINERS.get(name, tuple)(loose(each, item) for each in stored)
    return stored


def _is_holder(form: Form) -> bool:
    return form[0] == "machine" or (form[0] in ("map", "items") and _CONTAINERS.get(form[1]) in t.MUTABLE)


def typed(value: Any, kind: t.Type, what: str) -> Any:
    """A loose value as one of a type. Rather than lose any of it, it raises `Misfit`, which names the place."""
    cls = kind.cls
    if isinstance(kind, t.Union):
        return _variant(value, kind, what)
    if isinstance(kind, t.Record) and cls is not tuple and cls not in SPECIAL:
        if isinstance(value, cls):
            value = {name: vars(value)[name] for name in shape_of(kind).fields} if isinstance(kind, t.Object) else value
        if isinstance(value, cls | Mapping):
            return _record(value, kind, what) if isinstance(value, Mapping) else _in_range(value, kind, what)
    elif kind.parts and cls not in SPECIAL:
        if isinstance(value, Mapping) == isinstance(kind, t.Map) and not isinstance(value, str | bytes):
            items = getattr(value, "order", value)
            if isinstance(items, Iterable):
                return _container(list(items.items() if isinstance(items, Mapping) else items), kind, what)
    elif isinstance(kind, t.Enumeration) and (member := member_for(value, cls, by_name=True)) is not None:
        return member
    elif isinstance(value, cls) and (cls is bool or type(value) is not bool):
        return _in_range(str(value) if type(value) is _Name else value, kind, what)
    elif isinstance(kind, t.Identifier) and value is not None and not isinstance(value, Sort):
        with suppress(Misfit, TypeError):
            codec_of(kind).dumps(wrapped := cls(str(value) if type(value) is _Name else value))
            return wrapped
    elif cls is float and type(value) is int:
        return value
    found = "a name that it lacks" if isinstance(kind, t.Enumeration) and isinstance(value, str) else _called(value)
    raise Misfit(f"{what} must be {kind}, and is {found}")


def _called(value: Any) -> str:
    return getattr(value, "origin", "") if type(value) in (_Fields, _Name) else type(value).__name__


def _in_range(value: Any, kind: t.Type, what: str) -> Any:
    if t.has_range(kind) and not conforms(value, kind):
        raise Misfit(f"{what} is out of its range")
    return value


def _variant(value: Any, kind: t.Union, what: str) -> Any:
    others = [each for each in kind.variants if each is not t.NONE]
    named = [each for each in kind.variants if each.cls.__name__ == _called(value)]
    if len(named) == 1 or (len(others) == 1 and not named):
        return typed(value, (named or others)[0], what)
    fitting = []
    for variant in named or others:
        with suppress(Misfit):
            fitting.append(typed(value, variant, what))
    if len(fitting) != 1:
        raise Misfit(
            f"{what} fits {'several' if fitting else 'none'} of {kind}. Give a value of the class that is meant"
        )
    return fitting[0]


def _record(value: Mapping[str, Any], kind: t.Record, what: str) -> Any:
    prefix = f"{what}." if what else ""
    if unknown := [name for name in value if name not in kind.names]:
        raise Misfit(f"{prefix}{unknown[0]} is not a field of {kind}. Move it, or delete it")
    fields = {name: typed(item, kind.type_of(name), prefix + name) for name, item in value.items()}
    if isinstance(kind, t.Object):
        return built(shape_of(kind), fields)
    for name in kind.names:
        if name not in fields and not _has_default(kind.cls, name):
            raise Misfit(f"{prefix}{name} is missing, and has no default")
    return kind.cls(**fields)


def _has_default(cls: Any, name: str) -> bool:
    if t.is_named_tuple(cls):
        return name in cls._field_defaults
    field = cls.__dataclass_fields__[name]
    return not (field.default is field.default_factory is dataclasses.MISSING)


def _container(items: list[Any], kind: t.Type, what: str) -> Any:
    if isinstance(kind, t.Record):
        if len(items) != len(kind.parts):
            raise Misfit(f"{what} must have {len(kind.parts)} items, and has {len(items)}")
        return tuple(typed(item, part, what) for item, part in zip(items, kind.parts, strict=True))
    if isinstance(kind, t.Map):
        made = kind.cls(
            {typed(k, kind.key, f"a key of {what}"): typed(v, kind.value, f"{what}[...]") for k, v in items}
        )
    else:
        made = kind.cls([typed(item, kind.parts[0], f"{what}[...]") for item in items])
    if len(getattr(made, "order", made)) < len(items):
        raise Misfit(f"two items of {what} have become one")
    return made

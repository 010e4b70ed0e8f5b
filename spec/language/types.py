"""The types of the language, as data. They are interned, so equal types are the same object."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, is_dataclass
from types import NoneType
from typing import Any

Limits = tuple[int, int]


class _Interned(type):
    _known: dict[tuple[Any, ...], Any] = {}

    def __call__(cls, *arguments: Any) -> Any:
        key = (cls, *arguments)
        return cls._known.get(key) or cls._known.setdefault(key, super().__call__(*arguments))


@dataclass(eq=False, repr=False)
class Type(metaclass=_Interned):
    """`cls` is the Python class of the type's values."""

    cls: Any

    @property
    def parts(self) -> tuple["Type", ...]:
        """The types directly inside this one."""
        return ()

    def __repr__(self) -> str:
        inside = ", ".join(map(repr, self.parts))
        return f"{self.cls.__name__}[{inside}]" if inside else str(self.cls.__name__)


class Atom(Type):
    """`bool`, `None`, `str` or `bytes`."""

    def __repr__(self) -> str:
        return "None" if self.cls is NoneType else super().__repr__()


@dataclass(eq=False, repr=False)
class Texts(Atom):
    """A `Literal` of `str` or of `bytes`. Its `values` are its declared range."""

    values: tuple[Any, ...]


class Enumeration(Type):
    """An `Enum`."""


class Identifier(Type):
    """A `Sort`."""


@dataclass(eq=False, repr=False)
class Int(Type):
    """`low` and `high` are the declared range, and `explore` only limits finite engines."""

    low: int | None
    high: int | None
    explore: Limits | None


@dataclass(eq=False, repr=False)
class Record(Type):
    """A frozen dataclass, a NamedTuple, a plain tuple (whose names are "0", "1", ...) or a machine."""

    names: tuple[str, ...]
    types: tuple[Type, ...]

    @property
    def parts(self) -> tuple[Type, ...]:
        return self.types

    def type_of(self, name: str) -> Type:
        return self.types[self.names.index(name)]

    def __repr__(self) -> str:
        return super().__repr__() if self.cls is tuple else str(self.cls.__name__)


class Object(Record):
    """A machine: the one kind of record whose fields can be assigned."""


@dataclass(eq=False, repr=False)
class Union(Type):
    """Two or more variants, each of a different kind. With none, it is `NEVER`."""

    variants: tuple[Type, ...]

    @property
    def parts(self) -> tuple[Type, ...]:
        return self.variants

    def __repr__(self) -> str:
        return " | ".join(map(repr, self.variants)) or "nothing"


@dataclass(eq=False, repr=False)
class Set(Type):
    """A `set` or `frozenset`."""

    item: Type

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.item,)


@dataclass(eq=False, repr=False)
class Seq(Type):
    """A `deque`, `list` or `tuple[T, ...]`. `explore` limits its length for finite engines."""

    item: Type
    explore: Limits | None

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.item,)


@dataclass(eq=False, repr=False)
class Map(Type):
    """A `dict`, or a `Counter`: a dict of integers whose `==` ignores zeros."""

    key: Type
    value: Type

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.key, self.value)


@dataclass(eq=False, repr=False)
class Ring(Type):
    """A `Cycle` through every value of a sort."""

    item: Type

    @property
    def parts(self) -> tuple[Type, ...]:
        return (self.item,)


@dataclass(eq=False, repr=False)
class Foreign(Type):
    """An annotation outside the language, kept in `cls`. Only `geeg test` runs a model that has one."""

    reason: str

    def __repr__(self) -> str:
        if hasattr(self.cls, "__origin__"):  # `set` is in the language even if `set[list[int]]` is not.
            return re.sub(r"(?:[\w<>]+\.)+(?=[A-Za-z_])", "", str(self.cls))
        return str(getattr(self.cls, "__name__", self.cls))


BOOL, NONE, STR, BYTES = Atom(bool), Atom(NoneType), Atom(str), Atom(bytes)
INT = Int(int, None, None, None)
NEVER = Union(object, ())
MUTABLE = (set, dict, Counter, deque, list)


def tuple_of(items: Iterable[Type]) -> Record:
    types = tuple(items)
    return Record(tuple, tuple(map(str, range(len(types)))), types)


def is_tuple(kind: Type | None) -> bool:
    """Whether it is a tuple of a fixed length, plain or named."""
    return isinstance(kind, Record) and issubclass(kind.cls, tuple)


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def names_of(cls: Any) -> tuple[str, ...] | None:
    """The fields that the constructor of a dataclass or a NamedTuple takes. None for any other class."""
    if is_dataclass(cls):
        return tuple(field.name for field in fields(cls) if field.init)
    return cls._fields if is_named_tuple(cls) else None


def variants(kind: Type) -> tuple[Type, ...]:
    return kind.variants if isinstance(kind, Union) else (kind,)


def union_of(options: Iterable[Type]) -> Type:
    """The union of some types, flattened and in a canonical order."""
    flat = sorted(dict.fromkeys(variant for option in options for variant in variants(option)), key=repr)
    return flat[0] if len(flat) == 1 else Union(object, tuple(flat))


def within(kind: Type) -> Iterator[Type]:
    """A type and every type inside it."""
    yield kind
    for part in kind.parts:
        yield from within(part)


def covers(wide: Type, narrow: Type) -> bool:
    """Whether each value of one type is a value of the other, and of the very class that the other names."""
    if isinstance(narrow, Union) or isinstance(wide, Union):
        return all(any(covers(option, variant) for option in variants(wide)) for variant in variants(narrow))
    if isinstance(wide, Int) and isinstance(narrow, Int):
        above = wide.low is None or (narrow.low is not None and wide.low <= narrow.low)
        return above and (wide.high is None or (narrow.high is not None and narrow.high <= wide.high))
    if isinstance(narrow, Texts):
        return wide is Atom(narrow.cls) or set(narrow.values) <= set(getattr(wide, "values", ()))
    alike = (type(wide), wide.cls, len(wide.parts)) == (type(narrow), narrow.cls, len(narrow.parts))
    return alike and all(map(covers, wide.parts, narrow.parts))


def is_mutable(kind: Type) -> bool:
    """Whether a value of this type can be changed in place."""
    return any(isinstance(variant, Object) or variant.cls in MUTABLE for variant in variants(kind))


def has_range(kind: Type) -> bool:
    return any(
        isinstance(part, Texts) or (isinstance(part, Int) and (part.low, part.high) != (None, None))
        for part in within(kind)
    )


def is_finite(kind: Type) -> bool:
    """Whether a type is a scalar, or a record or union of scalars, with finitely many values."""
    if isinstance(kind, Int):
        return kind.low is not None and kind.high is not None
    if isinstance(kind, Record | Union):
        return not isinstance(kind, Object) and all(map(is_finite, kind.parts))
    return isinstance(kind, Enumeration | Identifier) or kind in (BOOL, NONE)

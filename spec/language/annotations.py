"""Reads Python annotations as the language's types."""

import dataclasses
import inspect
import sys
import typing
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from enum import Enum, Flag, StrEnum
from functools import cache
from types import NoneType, UnionType, new_class
from typing import Annotated, Any, Final, Literal, TypeVar, get_args, get_origin

from geeg.spec.language import types as t
from geeg.spec.language.deferred import annotations_of
from geeg.spec.language.errors import ModelError, Span, span_of_class, span_of_function
from geeg.spec.language.marks import VOLATILE, Explore
from geeg.spec.language.prelude import Cycle
from geeg.spec.language.sorts import Sort
from geeg.spec.language.state import State, model_of

Bindings = Mapping[Any, Any]
"""What each type variable of a generic class stands for."""

_ATOMS = {bool: t.BOOL, int: t.INT, str: t.STR, bytes: t.BYTES, None: t.NONE, NoneType: t.NONE}
_SUPPORTED = "Use bool, int, str, bytes, an Enum, a Sort, a frozen dataclass, or a union, tuple or container of them"
_EXPLORED = (
    "Explore limits an int, a queue's length, a Counter's counts, or a link other than Duplicating. "
    "Put it on one of those, as in dict[Key, Annotated[int, Explore(0, 2)]]"
)
NO_DEFAULTDICT = (
    "Reading a defaultdict adds a key, so even a guard or a claim would write. Use a Counter for counts, or else a "
    "dict: `d.setdefault(key, set()).add(item)` to write, and `d.get(key, set())` to read"
)
_INSTEAD = (
    (defaultdict, NO_DEFAULTDICT),
    (OrderedDict, "Use a dict, and a deque of its keys for their order"),
    (tuple, "Derive it from typing.NamedTuple alone and annotate each field, or use a @dataclass(frozen=True)"),
    (float, "Use integers, in a smaller unit if need be"),
    (Mapping, "Use a dict, or a @dataclass(frozen=True) if its keys are fixed"),
    (Set, "Use a set or a frozenset"),
    (Sequence, "Use a list, a deque or a tuple"),
)
_GIVEN = (Sort, Enum, StrEnum, str, tuple, object)
_DEEPEST_ALIAS = 20
"""A generic alias may nest in itself with other arguments, but not for ever."""
_reading: list[Any] = []


def type_of(annotation: Any) -> t.Type:
    """The type that an annotation names. One that is outside the language is `Foreign`, with the reason."""
    origin, arguments = get_origin(annotation) or annotation, get_args(annotation)
    if origin is Annotated:
        return _annotated(annotation, type_of(arguments[0]), arguments[1:])
    if origin is Final and arguments:
        return type_of(arguments[0])
    if origin is typing.Union or origin is UnionType:
        return _union(annotation, [type_of(option) for option in arguments])
    if origin is Literal:
        return _literal(annotation, arguments)
    if isinstance(annotation, typing.NewType):
        return type_of(annotation.__supertype__)
    if isinstance(annotation, TypeVar):
        return t.Foreign(annotation, f"Say what {annotation.__name__} is, in a subclass such as `class X(Box[int])`")
    if annotation is None or (isinstance(annotation, type) and annotation in _ATOMS):
        return _ATOMS[annotation]
    if origin in (set, frozenset, dict, Counter, deque, list, tuple, Cycle):
        return _container(annotation, origin, arguments)
    is_alias = type(origin).__name__ == "TypeAliasType"
    if not (is_alias or isinstance(origin, type)):
        return t.Foreign(annotation, _SUPPORTED)
    nested = annotation if is_alias and len(_reading) < _DEEPEST_ALIAS else origin
    if nested in _reading:
        return t.Foreign(annotation, "A type cannot contain itself. Refer to the other values by a Sort")
    _reading.append(nested)
    try:
        if is_alias:
            return type_of(substituted(origin.__value__, dict(zip(origin.__type_params__, arguments, strict=False))))
        return _class(annotation, origin, arguments)
    finally:
        _reading.pop()


def _class(annotation: Any, cls: Any, arguments: tuple[Any, ...]) -> t.Type:
    if issubclass(cls, State):
        return model_of(specialised(annotation)).type
    if reason := flaw(cls):
        return t.Foreign(annotation, reason)
    if issubclass(cls, Sort):
        return t.Identifier(cls)
    if issubclass(cls, Enum):
        return t.Enumeration(cls)
    hints = {name: hint for _, name, hint in class_annotations(cls, arguments)}
    names = t.names_of(cls) or ()
    return _immutable(annotation, t.Record(cls, names, tuple(type_of(hints[name]) for name in names)))


@cache
def flaw(cls: Any) -> str | None:
    """Why the instances of a class are not plain values of the language, if they are not."""
    special = {"__eq__", "__ne__", "__hash__", "__bool__", "__len__", "__getattr__", "__getattribute__"}
    special |= {"__lt__", "__le__", "__gt__", "__ge__", "__new__", "__init__", "__post_init__"}
    if issubclass(cls, Enum):
        special -= {"__new__", "__init__"}
        if cls._member_type_ not in (object, str) or issubclass(cls, Flag):
            return "Derive it from Enum alone, or from StrEnum. Its members can keep their values"
        if not len(cls):
            return "Give the Enum at least one member"
        if issubclass(cls, str) and len({"", *map(str.__str__, cls)}) <= len(cls):
            return "Give each member a text of its own that is not empty"
        if issubclass(cls, str) and any(member.value != member for member in cls):
            return "Make each member's value its text"
    elif tuple in cls.__bases__ and t.is_named_tuple(cls) and tuple(annotations_of(cls)) == cls._fields:
        special |= {"__iter__", "__getitem__", "__contains__"}
    elif dataclasses.is_dataclass(cls):
        options = vars(cls).get("__dataclass_params__")
        if options is None or not (options.frozen and options.eq):
            return "Declare it with @dataclass(frozen=True), and change one with dataclasses.replace"
        if not all(field.init and field.compare for field in dataclasses.fields(cls)):
            return "Every field of a dataclass must be set by its constructor and compared"
    elif not issubclass(cls, Sort) or cls is Sort:
        return next((hint for kind, hint in _INSTEAD if issubclass(cls, kind)), _SUPPORTED)
    for base in cls.__mro__:
        for name in sorted(special & vars(base).keys()) if base not in _GIVEN else ():
            code = getattr(inspect.unwrap(getattr(base, name)), "__code__", None)
            if code is None or code.co_filename != "<string>":  # That is where Python puts what it generates.
                return f"Remove {base.__name__}.{name}: values are built, compared and tested in the standard way"
    return None


def _container(annotation: Any, cls: Any, arguments: tuple[Any, ...]) -> t.Type:
    if cls is tuple and get_origin(annotation) and arguments[-1:] != (...,):
        return _immutable(annotation, t.tuple_of(map(type_of, arguments)))
    if len(arguments) != (2 if cls in (dict, tuple) else 1):
        return t.Foreign(annotation, f"Say what it holds, as in {'dict[Key, int]' if cls is dict else 'set[Item]'}")
    item = type_of(arguments[0])
    if cls is deque or cls is list:
        return t.Seq(cls, item, None)
    if t.is_mutable(item):
        return t.Foreign(annotation, f"A {item} cannot be hashed. Use a frozenset or a tuple")
    if cls is tuple:
        return t.Seq(cls, item, None)
    if cls is Cycle:
        return t.Ring(cls, item) if isinstance(item, t.Identifier) else t.Foreign(annotation, "A Cycle is over a Sort")
    if cls is set or cls is frozenset:
        return t.Set(cls, item)
    return t.Map(cls, item, t.INT if cls is Counter else type_of(arguments[1]))


def _immutable(annotation: Any, record: t.Record) -> t.Type:
    if any(map(t.is_mutable, record.types)):
        return t.Foreign(annotation, "A tuple or dataclass holds no mutable container. Use a frozenset or a tuple")
    return record


def _union(annotation: Any, options: list[t.Type]) -> t.Type:
    texts: dict[type, list[Any]] = {}
    flat = [variant for option in options for variant in t.variants(option)]
    for listed in (variant for variant in flat if isinstance(variant, t.Texts)):
        texts.setdefault(listed.cls, []).extend(listed.values)
    merged = [t.Texts(cls, tuple(dict.fromkeys(values))) for cls, values in texts.items()]
    union = t.union_of([*(variant for variant in flat if not isinstance(variant, t.Texts)), *merged])
    kinds = [kind_of(variant) for variant in t.variants(union)]
    has_tuples = any(isinstance(kind, tuple) for kind in kinds)
    if len(set(kinds)) < len(kinds) or (has_tuples and tuple in kinds):
        is_named = any(t.is_tuple(variant) and variant.cls is not tuple for variant in flat)
        instead = "Make each NamedTuple a @dataclass(frozen=True)" if is_named else "Wrap them in dataclasses"
        return t.Foreign(annotation, f"Python can mistake one of these variants for another. {instead}")
    return union


def kind_of(variant: t.Type) -> Any:
    """What tells one variant of a union from the others: values of different kinds are never equal."""
    if t.is_tuple(variant):
        return tuple, len(variant.parts)
    if isinstance(variant, t.Enumeration) and issubclass(variant.cls, str):
        return str
    return {bool: int, frozenset: set, Counter: dict}.get(variant.cls, variant.cls)


def _literal(annotation: Any, values: tuple[Any, ...]) -> t.Type:
    if all(type(value) is int for value in values) and max(values) - min(values) == len(set(values)) - 1:
        return t.Int(int, min(values), max(values), None)
    if {*map(type, values)} <= {str, bytes, NoneType}:
        return _union(annotation, [t.NONE if value is None else t.Texts(type(value), (value,)) for value in values])
    return t.Foreign(annotation, "A Literal lists texts, or integers with no gap. Use an Enum")


def _annotated(annotation: Any, kind: t.Type, notes: tuple[Any, ...]) -> t.Type:
    for note in notes:
        if note is VOLATILE:
            hint = "Write it outermost, as in `cache: Volatile[dict[Key, int]]`, and without Final."
            raise ModelError("only a whole field of a machine can be Volatile", None, hint)
        if isinstance(note, Explore):
            if note.low > note.high:
                return t.Foreign(annotation, "Explore(low, high) needs low <= high")
            if (limited := _limited(kind, (note.low, note.high))) is None:
                return t.Foreign(annotation, _EXPLORED)
            kind = limited
        elif type(note).__module__ == "annotated_types":
            ge, gt, le, lt = bounds = [getattr(note, name, None) for name in ("ge", "gt", "le", "lt")]
            if not isinstance(kind, t.Int) or {type(bound) for bound in bounds} - {NoneType} != {int}:
                return t.Foreign(annotation, "Only an int takes a constraint: Interval(ge=, le=). Use an @invariant")
            low = max((n for n in (kind.low, ge, None if gt is None else gt + 1) if n is not None), default=None)
            high = min((n for n in (kind.high, le, None if lt is None else lt - 1) if n is not None), default=None)
            if low is not None and high is not None and low > high:
                return t.Foreign(annotation, "This range is empty")
            kind = t.Int(int, low, high, kind.explore)
    return kind


def _limited(kind: t.Type, limits: t.Limits) -> t.Type | None:
    """A type under `Explore`, if that means anything for it."""
    match kind:
        case t.Foreign():
            return kind
        case t.Int():
            return t.Int(int, kind.low, kind.high, limits)
        case t.Seq():
            return t.Seq(kind.cls, kind.item, limits)
        case t.Map() if kind.cls is Counter:
            return t.Map(Counter, kind.key, _limited(kind.value, limits))  # type: ignore[arg-type]
        case t.Object() if name := getattr(kind.cls, "_in_flight", ""):
            held = kind.type_of(name)
            assert isinstance(held, t.Map)
            limited = t.Map(held.cls, held.key, _limited(held.value, limits))  # type: ignore[arg-type]
            return t.Object(kind.cls, kind.names, tuple(limited if part is held else part for part in kind.types))
    return None


@cache
def specialised(annotation: Any) -> Any:
    """The class for `Box[int]`: a subclass of `Box` that knows its type arguments."""
    origin = get_origin(annotation)
    if origin is None:
        return annotation
    return new_class(origin.__name__, (annotation,), exec_body=lambda body: body.update(__module__=origin.__module__))


def substituted(annotation: Any, bindings: Bindings) -> Any:
    if isinstance(annotation, TypeVar):
        return bindings.get(annotation, annotation)
    variables = getattr(annotation, "__parameters__", ()) if get_origin(annotation) else ()
    return annotation[tuple(bindings.get(variable, variable) for variable in variables)] if variables else annotation


def bindings_of(cls: type, arguments: tuple[Any, ...] = ()) -> dict[type, Bindings]:
    """The bindings of type variables in a class and in each of its bases."""
    found: dict[type, Bindings] = {cls: dict(zip(getattr(cls, "__parameters__", ()), arguments, strict=False))}
    for base in vars(cls).get("__orig_bases__", cls.__bases__):
        if isinstance(origin := get_origin(base) or base, type):
            inherited = bindings_of(origin, tuple(substituted(argument, found[cls]) for argument in get_args(base)))
            found |= {owner: bindings for owner, bindings in inherited.items() if not found.get(owner)}
    return found


def class_annotations(cls: type, arguments: tuple[Any, ...] = ()) -> Iterator[tuple[type, str, Any]]:
    """Each annotated name of a class, with the class that annotates it, from the furthest base on."""
    bindings = bindings_of(cls, arguments)
    for owner in reversed(cls.__mro__):
        for name, annotation in annotations_of(owner).items() if owner is not State else ():
            namespace = {**getattr(sys.modules.get(owner.__module__), "__dict__", {}), owner.__name__: owner}
            resolved = _resolved(annotation, namespace, owner, lambda: span_of_class(owner, name))  # noqa: B023
            yield owner, name, substituted(resolved, bindings.get(owner, {}))


def function_annotations(function: Callable[..., Any], bindings: Bindings) -> dict[str, Any]:
    inner = inspect.unwrap(function)
    return {
        name: substituted(_resolved(annotation, inner.__globals__, inner, lambda: span_of_function(inner)), bindings)
        for name, annotation in annotations_of(inner).items()
    }


def _resolved(annotation: Any, namespace: dict[str, Any], owner: Any, where: Callable[[], Span | None]) -> Any:
    """An annotation with its forward references looked up."""
    if annotation is None or type(annotation) is type:
        return annotation
    holder = type("Holder", (), {"__annotations__": {"it": annotation}})
    variables = {variable.__name__: variable for variable in getattr(owner, "__type_params__", ())}
    try:
        return typing.get_type_hints(holder, namespace, variables, include_extras=True)["it"]
    except (NameError, AttributeError, TypeError, SyntaxError) as error:
        hint = "Define the types that it names at the top level of the module."
        written = getattr(annotation, "__forward_arg__", annotation)
        raise ModelError(f"cannot read the annotation {written!r}: {error}", where(), hint) from None

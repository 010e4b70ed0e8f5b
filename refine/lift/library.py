"""The functions that a model may call without showing their source: built-ins, and a few standard ones."""

import ast
import copy
import dataclasses
import inspect
import sys
import typing
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from types import MethodType, ModuleType
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op
from geeg.refine.ir.statements import Fold
from geeg.refine.lift import attributes, calls, intrinsics, items, operators, streams
from geeg.refine.lift.builder import Builder
from geeg.refine.lift.memory import LONGEST_UNROLLED, path, read, record, shallow
from geeg.refine.lift.values import Either, Ref, Static, Stream, Value, holds_mutable, refs_in
from geeg.spec.language import prelude
from geeg.spec.language import types as t
from geeg.spec.language.annotations import NO_DEFAULTDICT
from geeg.spec.language.declarations import is_standard
from geeg.spec.language.state import model_of

Model = Callable[..., Any]

_ELSEWHERE = {
    **dict.fromkeys(["max", "min", "sorted"], "ordering"),
    **dict.fromkeys(["enumerate", "filter", "iter", "map", "next", "reversed", "zip"], "iterators"),
    **dict.fromkeys(["chain", "from_iterable", "islice", "pairwise"], "iterators"),
    **dict.fromkeys(["combinations", "permutations", "product"], "iterators"),
}
"""The modules that are imported only when a model needs them, by the names of their functions."""

_LEVELS = ("debug", "info", "warning", "error", "critical", "exception")
_INSTEAD = {
    **dict.fromkeys(["random", "secrets"], "Take the choice as a parameter of the action"),
    **dict.fromkeys(["time", "datetime"], "Keep the time in a field that an action advances. An extension has `now`"),
    **dict.fromkeys(["_heapq", "_bisect"], "Keep a set or a list, and use `min` or `sorted`"),
    "uuid": "Take a `Fresh[Id]` parameter",
}
"""What to write in place of a module's functions. Most of them would not be safe in an `@opaque` one."""


def model_for(function: Any) -> Model | None:
    """What stands for a function while lifting. It takes the builder, and then the function's own parameters."""
    if not isinstance(function, typing.Hashable):
        return None
    name = getattr(function, "__name__", "")
    if function is defaultdict:
        return partial(_outside, name, NO_DEFAULTDICT)
    if isinstance(function, typing.NewType):
        return _new_type
    if (module := _module_of(function)) in _INSTEAD and name:
        return partial(_outside, name, _INSTEAD[module])
    if module == "logging" and name in _LEVELS and (type(function) is not MethodType or is_logger(function.__self__)):
        return _log
    home = _ELSEWHERE.get(name)
    models: dict[Any, Model] = _models() if home is None else rare(home).MODELS
    return models.get(function)


def is_logger(known: Any) -> bool:
    logging = sys.modules.get("logging")
    return logging is not None and type(known) in (logging.Logger, logging.RootLogger)


def _module_of(function: Any) -> str:
    """A method written in C has only its owner's."""
    module = getattr(function, "__module__", None) or getattr(getattr(function, "__self__", None), "__module__", "")
    return module if isinstance(module, str) and is_standard(module) else ""


def _outside(name: str, hint: str, b: Builder, /, *arguments: Value, **keywords: Value) -> None:
    b.refuse(f"`{name}` is not in the language", f"{hint}.")


def rare(name: str) -> ModuleType:
    return import_module(f"geeg.refine.lift.{name}")


def apply(b: Builder, model: Model, name: str, arguments: Sequence[Value], keywords: dict[str, Value]) -> Value:
    try:
        _signature(model).bind(b, *arguments, **keywords)
    except TypeError as error:
        b.refuse(f"this use of `{name}` is not in the language: {error}", "See the language reference.")
    result: Value | None = model(b, *arguments, **keywords)
    return e.NONE if result is None else result


_signature = cache(inspect.signature)


def _len(b: Builder, value: Value, /) -> Expr:
    if isinstance(value, Either) or isinstance(operators.type_of(b, value), t.Union):
        result: Expr = operators.split(b, value, lambda one: _len(b, one))
        return result
    if isinstance(value, Stream) and value.view in ("keys", "values", "items") and value.source is not None:
        value = value.source
    kind = operators.type_of(b, value)
    if isinstance(kind, t.Set | t.Map | t.Seq):
        return b.pin(operators.length(b, read(b, value)))
    if kind is not None and operators.is_link(kind):
        return read(b, calls.call(b, Static(kind.cls.__len__), [value], {}))
    if (isinstance(value, Stream) and not value.view) or (kind not in (None, t.NONE) and not t.is_tuple(kind)):
        b.refuse("len needs a container here", "Count with sum(1 for ...).")
    stream = streams.of(b, value)
    if stream.view == "range" and isinstance(stream.source, tuple):
        span = e.arithmetic(Kind.SUBTRACT, read(b, stream.source[1]), read(b, stream.source[0]))
        return e.choice(e.less(span, e.integer(0)), e.integer(0), span)
    return streams.count(b, stream) if stream.items is None else e.integer(len(stream.items))


def _range(b: Builder, /, *bounds: Value) -> Stream:
    numbers = [b.bind(operators.number(b, bound)) for bound in bounds]
    if len(numbers) in (1, 2) or (len(numbers) == 3 and e.same(numbers[2], e.integer(1))):
        return streams.counting(b, *[e.integer(0), *numbers[:2]][-2:])
    known = [n.value for n in numbers if isinstance(n, Const)]
    if len(known) == len(numbers) == 3 and known[2] and len(range(*known)) <= LONGEST_UNROLLED:
        stream = streams.fixed(tuple(map(e.integer, range(*known))), distinct=True)
    elif len(numbers) == 3 and e.same(numbers[2], e.integer(-1)):
        low, high = (e.arithmetic(Kind.ADD, n, e.integer(1)) for n in numbers[1::-1])
        stream = rare("iterators").backwards(b, streams.counting(b, low, high))
    else:
        b.refuse("a range with a step other than 1 or -1 must be short and constant", "Filter a plain range with `if`.")
    stream.view = "list"
    return stream


def _quantifier(is_any: bool, b: Builder, source: Value, /) -> Expr:
    stream = streams.of(b, source)
    return (b.any if is_any else b.all)(lambda give: stream.each(lambda item: give(operators.truth(b, item))))


def _sum(b: Builder, source: Value, /, start: Value | None = None) -> Expr:
    total = streams.total(b, streams.of(b, source))
    return total if start is None else e.arithmetic(Kind.ADD, operators.number(b, start), total)


def _abs(b: Builder, value: Value, /) -> Expr:
    n = b.bind(operators.number(b, value))
    return e.choice(e.less(n, e.integer(0)), e.arithmetic(Kind.SUBTRACT, e.integer(0), n), n)


def _divmod(b: Builder, x: Value, y: Value, /) -> Value:
    a, d = (b.bind(operators.number(b, n)) for n in (x, y))
    b.check(e.negation(e.equal(d, e.integer(0))), "ZeroDivisionError")
    return e.arithmetic(Kind.DIVIDE, a, d), e.arithmetic(Kind.MODULO, a, d)


def _container(cls: type, b: Builder, source: Value = (), /) -> Value:
    if isinstance(source, Either) or isinstance(operators.type_of(b, source), t.Union):
        result: Value = operators.split(b, source, lambda one: _container(cls, b, one))
        return result
    kind = operators.type_of(b, source := () if source is e.NONE and cls is Counter else source)
    if isinstance(kind, t.Map) and cls in (dict, Counter):
        if cls is Counter and kind.value not in (t.INT, t.NEVER):
            b.refuse("a Counter's values are integers", "Use a dict.")
        if kind.key is t.NEVER:
            return streams.collect(b, cls, streams.fixed(()))
        b.sees_zero_counts |= kind.cls is not cls
        return shallow(b, Op(Kind.CAST, t.Map(cls, kind.key, kind.value), read(b, source)))
    return streams.collect(b, cls, streams.of(b, source))


def _from_keys(b: Builder, keys: Value, value: Value = e.NONE, /) -> Value:
    if isinstance(value, Ref):
        b.refuse("one mutable container would be stored under every key", "Use a dict comprehension.")
    return streams.collect(b, dict, streams.mapped(streams.of(b, keys), lambda key: (key, value)))


def _distinct(b: Builder, source: Value, /) -> Expr:
    got = streams.Gathered(b, Fold.DISTINCT, streams.of(b, source), lambda _: t.BOOL)
    if holds_mutable(got.item):
        b.refuse(f"a {got.item} cannot be hashed", "Use a frozenset or a tuple.")
    return got.var


def _majority(b: Builder, source: Value, /) -> Expr:
    members = read(b, streams.collect(b, frozenset, streams.of(b, source)))
    sort = members.type.parts[0]
    if sort is t.NEVER:
        return e.FALSE
    if not isinstance(sort, t.Identifier):
        b.refuse(f"a majority is of one Sort, and not of {sort}", "Compare len(...) with a number.")
    return b.pin(Op(Kind.MAJORITY, t.BOOL, members))


def _replace(b: Builder, original: Value, /, **changes: Value) -> Value:
    def replace(one: Value) -> Value:
        if t.is_tuple(kind := read(b, one).type) and kind.cls is not tuple:
            b.refuse(f"a {kind} is not a dataclass", "Call its method `_replace`.")
        return replaced(b, one, changes)

    result: Value = operators.split(b, original, replace)
    return result


def replaced(b: Builder, original: Value, changes: dict[str, Value]) -> Value:
    expr = b.bind(read(b, original))
    kind = expr.type
    if type(kind) is not t.Record or kind.cls is tuple or set(changes) - set(kind.names):
        b.fail(f"TypeError: a {kind} has no such fields to replace")
    return record(b, kind.cls, {name: changes.get(name, e.get(expr, at)) for at, name in enumerate(kind.names)})


def _deep_copy(b: Builder, value: Value, /) -> Value:
    """A deep copy of something that holds one container twice holds one copy twice."""
    refs = list(refs_in(value))
    paths = [path(read(b, ref)) for ref in refs]
    is_repeated = any(x.overlaps(y) for at, x in enumerate(paths) for y in paths[:at]) and isinstance(value, tuple)
    if is_repeated or any(ref.borrowed for ref in refs):
        b.refuse("this shares containers, and so might its copy", "Copy each one, as in {k: set(v) for ...}.")
    return intrinsics.copied(b, value)


def _type(b: Builder, value: Value, /) -> Value:
    def exactly(one: Value) -> Value:
        kind = read(b, one).type
        if kind is t.INT or isinstance(kind, t.Set | t.Map | t.Seq):
            b.refuse(f"a value of type {kind} may belong to a subclass", "Use isinstance.")
        return Static(model_of(kind.cls).runs_as if isinstance(kind, t.Object) else kind.cls)

    result: Value = operators.split(b, value, exactly)
    return result


def _print(b: Builder, /, *values: Value, sep: Value = e.NONE, end: Value = e.NONE, flush: Value = e.FALSE) -> None:
    operators.show(b, values)


def _log(b: Builder, message: Value, /, *values: Value) -> None:
    operators.show(b, (message, *values))


def _new_type(b: Builder, value: Value, /) -> Value:
    return value


def _text(b: Builder, value: Value) -> str:
    if not isinstance(value, Const) or value.type is not t.STR:
        b.refuse("the attribute's name must be a constant", "Write it after a dot.")
    return str(value.value)


@cache
def _models() -> dict[Any, Model]:
    containers = {cls: partial(_container, cls) for cls in (set, frozenset, dict, Counter, deque, list, tuple)}
    return {
        **containers,
        **intrinsics.MODELS,
        abs: _abs,
        all: partial(_quantifier, False),
        any: partial(_quantifier, True),
        bool: lambda b, value=e.FALSE, /: operators.truth(b, value),
        divmod: _divmod,
        getattr: lambda b, value, name, /: attributes.attribute(b, value, _text(b, name)),
        int: lambda b, value, /: operators.number(b, value),
        isinstance: lambda b, value, classes, /: operators.is_instance(b, value, classes),
        len: _len,
        pow: lambda b, base, exp: operators.binary(b, ast.Pow(), base, exp),
        print: _print,
        range: _range,
        setattr: lambda b, target, name, value, /: attributes.assign(b, target, _text(b, name), value),
        sum: _sum,
        type: _type,
        dict.fromkeys: _from_keys,
        copy.copy: lambda b, value, /: items.copy_of(b, value),
        copy.deepcopy: _deep_copy,
        dataclasses.replace: _replace,
        getattr(copy, "replace", dataclasses.replace): _replace,  # From Python 3.13.
        typing.assert_never: lambda b, value, /: b.fail("AssertionError: assert_never"),
        typing.cast: lambda b, kind, value, /: value,
        prelude.distinct: _distinct,
        prelude.majority: _majority,
    }

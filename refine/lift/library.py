"""The functions that a model may call without showing their source: built-ins, and a few standard ones."""

import copy
import dataclasses
import inspect
import itertools
import sys
import typing
from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op
from geeg.refine.ir.statements import Check, Fold, walk
from geeg.refine.lift import attributes, calls, intrinsics, items, operators, streams
from geeg.refine.lift.builder import Builder
from geeg.refine.lift.loops import loop
from geeg.refine.lift.memory import fresh, merged, read, record, shallow
from geeg.refine.lift.values import Either, Ref, Static, Stream, Value, holds_mutable
from geeg.spec.language import prelude
from geeg.spec.language import types as t

STANDARD = sys.stdlib_module_names
Model = Callable[..., Any]


def model_for(function: Any) -> Model | None:
    """What stands for a function while lifting. It takes the builder, and then the function's own parameters."""
    return _models().get(function) if isinstance(function, typing.Hashable) else None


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
    if (isinstance(value, Stream) and not value.view) or (kind is not None and kind.cls not in (tuple, type(None))):
        b.refuse("len needs a container here", "Count with sum(1 for ...).")
    stream = streams.of(b, value)
    if stream.view == "range" and isinstance(stream.source, tuple):
        span = e.arithmetic(Kind.SUBTRACT, read(b, stream.source[1]), read(b, stream.source[0]))
        return e.choice(e.less(span, e.integer(0)), e.integer(0), span)
    return streams.count(b, stream) if stream.items is None else e.integer(len(stream.items))


def _range(b: Builder, /, *bounds: Value) -> Stream:
    numbers = [b.bind(operators.number(b, bound)) for bound in bounds]
    if len(numbers) in (1, 2):
        return streams.counting(b, *[e.integer(0), *numbers][-2:])
    known = [n.value for n in numbers if isinstance(n, Const)]
    if len(known) != 3 or not known[2] or len(range(*known)) > streams.LONGEST_UNROLLED:
        b.refuse("a range with a step must be short and constant", "Filter a plain range with `if`.")
    stream = streams.fixed(tuple(map(e.integer, range(*known))), distinct=True)
    stream.view = "list"
    return stream


def _quantifier(is_any: bool, b: Builder, source: Value, /) -> Expr:
    stream = streams.of(b, source)
    return (b.any if is_any else b.all)(lambda give: stream.each(lambda item: give(operators.truth(b, item))))


def _extreme(fold: Fold, b: Builder, /, *values: Value, default: Value | None = None) -> Value:
    stream = streams.of(b, values[0] if len(values) == 1 else values)
    if stream.items:
        best = stream.items[0]
        for other in stream.items[1:]:
            pair = (other, best) if fold is Fold.MIN else (best, other)
            best = merged(b, operators.precedes(b, *pair, strictly=True), other, best)
        return best
    options = streams.collect(b, frozenset, stream)

    def pick() -> Expr:
        return streams.Gathered(b, fold, streams.of(b, options), lambda kind: _ordered(b, kind)).var

    result: Value = b.branch(
        operators.truth(b, options), pick, lambda: b.fail("ValueError") if default is None else default
    )
    return result


def _ordered(b: Builder, kind: t.Type) -> t.Type:
    is_record = isinstance(kind, t.Record) and (kind.cls is tuple or kind.cls.__dataclass_params__.order)
    if not (is_record or kind in (t.INT, t.BOOL, t.NEVER) or (isinstance(kind, t.Identifier) and kind.cls.ordered)):
        b.refuse(
            f"values of type {kind} have no order", "Only integers, sorts with ordered=True and tuples of them do."
        )
    for inner in kind.parts:
        _ordered(b, inner)
    return kind


def sorted_(b: Builder, source: Value, /, *, reverse: Value = e.FALSE) -> Value:
    got = streams.Gathered(b, Fold.SORTED, streams.of(b, source), lambda kind: t.Seq(list, _ordered(b, kind), None))
    return fresh(b, e.choice(operators.truth(b, reverse), Op(Kind.REVERSED, got.var.type, got.var), got.var))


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
    kind = operators.type_of(b, source)
    if isinstance(kind, t.Map) and cls in (dict, Counter):
        if cls is Counter and kind.value not in (t.INT, t.NEVER):
            b.refuse("a Counter's values are integers", "Use a dict.")
        b.sees_zero_counts |= kind.cls is not cls
        return shallow(b, Op(Kind.CAST, t.Map(cls, kind.key, kind.value), read(b, source)))
    return streams.collect(b, cls, streams.of(b, source))


def _from_keys(b: Builder, keys: Value, value: Value = e.NONE, /) -> Value:
    if isinstance(value, Ref):
        b.refuse("one mutable container would be stored under every key", "Use a dict comprehension.")
    return streams.collect(b, dict, streams.mapped(streams.of(b, keys), lambda key: (key, value)))


def _reversed(b: Builder, source: Value, /) -> Stream:
    if not isinstance(operators.type_of(b, source), t.Seq) and not isinstance(source, tuple | Static | Expr):
        if not (isinstance(source, Stream) and source.view == "range"):
            b.refuse("only a queue, a list, a tuple or a range can be reversed", "Use sorted(..., reverse=True).")
    whole = streams.in_order(b, source)
    if isinstance(whole, tuple):
        return streams.once(streams.fixed(whole[::-1]))
    kind = read(b, whole).type
    return streams.once(
        streams.of(b, shallow(b, Op(Kind.REVERSED, kind, read(b, whole))))
        if holds_mutable(kind.parts[0])
        else Stream(lambda consume: loop(b, Op(Kind.REVERSED, kind, read(b, whole)), consume))
    )


def _enumerate(b: Builder, source: Value, /, start: Value | None = None) -> Stream:
    first = None if start is None else b.bind(operators.number(b, start))

    def shifted(pair: Any) -> Value:
        return pair if first is None else (e.arithmetic(Kind.ADD, first, pair[0]), pair[1])

    return streams.mapped(streams.numbered(b, source), shifted)


def _zip(b: Builder, /, *sources: Value, strict: Value = e.FALSE) -> Stream:
    wholes = [streams.in_order(b, source) for source in sources]
    sizes = [_len(b, whole) for whole in wholes]
    uneven = e.disjunction(*(e.negation(e.equal(size, sizes[0])) for size in sizes[1:]))
    b.branch(e.conjunction(operators.truth(b, strict), uneven), lambda: b.fail("ValueError: zip() of unequal lengths"))
    shortest = read(b, _extreme(Fold.MIN, b, tuple(sizes))) if sizes else e.integer(0)
    born = len(b.events)

    def row(index: Value) -> Value:
        if len(b.events) > born and any(isinstance(whole, Ref) for whole in wholes):
            b.refuse("this zip is used after a write", "Zip copies, as in zip(tuple(a), tuple(b)).")
        return tuple(items.item(b, whole, index) for whole in wholes)

    return streams.mapped(streams.counting(b, e.integer(0), shortest), row)


def _pairwise(b: Builder, source: Value, /) -> Stream:
    whole = streams.collect(b, tuple, streams.of(b, streams.in_order(b, source)))
    return _zip(b, whole, items.sliced(b, whole, e.integer(1), e.NONE, e.NONE))


def _pairs_only(b: Builder, count: Value) -> None:
    if not e.same(read(b, count), e.integer(2)):
        b.refuse("only pairs are in the language", "Use nested `for` clauses.")


def _combinations(b: Builder, source: Value, /, r: Value) -> Stream:
    _pairs_only(b, r)
    whole = streams.in_order(b, source, "Use permutations(items, 2), which gives both orders.")
    if isinstance(whole, tuple):
        return streams.once(streams.fixed(tuple(itertools.combinations(whole, 2))))
    expr = read(b, whole)
    if holds_mutable(expr.type.parts[0]):
        b.refuse("these pairs would share containers with the state", "Take pairs of indexes.")
    pairs = b.bind(Op(Kind.PAIRS, t.Seq(tuple, t.tuple_of(expr.type.parts * 2), None), expr))
    return streams.once(streams.of(b, pairs))


def _permutations(b: Builder, source: Value, /, r: Value) -> Stream:
    _pairs_only(b, r)
    stream = streams.of(b, source)
    if stream.items is not None:
        return streams.once(streams.fixed(tuple(itertools.permutations(stream.items, 2))))
    pool = streams.collect(b, frozenset if stream.distinct else tuple, stream)
    rows = streams.of(b, pool) if stream.distinct else streams.numbered(b, pool)

    def each(consume: Callable[[Value], None]) -> None:
        def give(x: Any, y: Any) -> None:
            same = operators.equals(b, x, y) if stream.distinct else operators.equals(b, x[0], y[0])
            b.branch(e.negation(same), lambda: consume((x, y) if stream.distinct else (x[1], y[1])))

        rows.each(lambda x: rows.each(lambda y: give(x, y)))

    return Stream(each, once=True)


def _product(b: Builder, /, *sources: Value, repeat: Value | None = None) -> Stream:
    if repeat is not None and not isinstance(repeat, Const):
        b.refuse("`repeat` must be a constant", "Use nested `for` clauses.")
    pools = [streams.of(b, streams.collect(b, tuple, streams.of(b, source))) for source in sources]
    pools *= 1 if repeat is None else repeat.value

    def each(consume: Callable[[Value], None], row: tuple[Value, ...] = ()) -> None:
        if len(row) == len(pools):
            return consume(row)
        pools[len(row)].each(lambda value: each(consume, (*row, value)))

    return Stream(each, once=True)


def _next(b: Builder, source: Value, default: Value | None = None, /) -> Value:
    if not (isinstance(source, Stream) and source.once):
        b.refuse("next needs an iterator", "Pass a generator expression.")
    found = first_of(b, streams.of(b, source))
    result: Value = b.branch(
        operators.truth(b, found),
        lambda: items.item(b, found, e.integer(0)),
        lambda: b.fail("StopIteration") if default is None else default,
    )
    return result


def first_of(b: Builder, stream: Stream) -> Value:
    """All of a stream, of which Python would compute only the first item."""
    start = len(b.block)
    found = streams.in_order(b, stream, "Take the item as a parameter, or use min(...).")
    if any(isinstance(statement, Check) for statement in walk(b.block[start:])):
        b.refuse("a search for the first match cannot also look things up or raise", "Filter into a list first.")
    return found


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
        expr = b.bind(read(b, one))
        kind = expr.type
        if not dataclasses.is_dataclass(kind.cls) or not isinstance(kind, t.Record) or set(changes) - set(kind.names):
            b.fail(f"TypeError: a {kind} has no such fields to replace")
        return record(b, kind.cls, {name: e.get(expr, index) for index, name in enumerate(kind.names)} | changes)

    result: Value = operators.split(b, original, replace)
    return result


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
        enumerate: _enumerate,
        getattr: lambda b, value, name, /: attributes.attribute(b, value, _text(b, name)),
        int: lambda b, value, /: operators.number(b, value),
        isinstance: lambda b, value, classes, /: operators.is_instance(b, value, classes),
        iter: lambda b, source, /: streams.once(streams.of(b, source)),
        len: _len,
        max: partial(_extreme, Fold.MAX),
        min: partial(_extreme, Fold.MIN),
        next: _next,
        print: lambda b, /, *values: None,
        range: _range,
        reversed: _reversed,
        setattr: lambda b, target, name, value, /: attributes.assign(b, target, _text(b, name), value),
        sorted: sorted_,
        sum: _sum,
        zip: _zip,
        map: lambda b, f, source, /: streams.mapped(streams.of(b, source), lambda x: calls.call(b, f, [x], {})),
        dict.fromkeys: _from_keys,
        copy.copy: lambda b, value, /: items.copy_of(b, value) if isinstance(value, Ref) else value,
        copy.deepcopy: intrinsics.copied,
        dataclasses.replace: _replace,
        itertools.chain: lambda b, /, *sources: streams.chained([streams.of(b, source) for source in sources]),
        itertools.combinations: _combinations,
        itertools.pairwise: _pairwise,
        itertools.permutations: _permutations,
        itertools.product: _product,
        typing.assert_never: lambda b, value, /: b.fail("AssertionError: assert_never"),
        typing.cast: lambda b, kind, value, /: value,
        prelude.distinct: _distinct,
        prelude.majority: _majority,
    }

"""The iterators of the built-ins and of itertools."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op
from geeg.refine.ir.places import read_by
from geeg.refine.ir.statements import Check, Require, walk
from geeg.refine.lift import calls, items, operators, streams
from geeg.refine.lift.builder import Builder
from geeg.refine.lift.loops import loop
from geeg.refine.lift.memory import part, read, shallow
from geeg.refine.lift.streams import Consumer
from geeg.refine.lift.values import Either, Static, Stream, Value, holds_mutable
from geeg.spec.language import types as t


def _by_index(b: Builder, sources: Sequence[Value], rows: Callable[[list[Value]], Stream]) -> Stream:
    """An iterator whose `rows` come from whole sequences, where Python would take one item at a time."""
    started = [streams.of(b, source) for source in sources]

    def whole(source: Value, stream: Stream) -> Value:
        stream.check()
        return source if isinstance(operators.type_of(b, source), t.Seq) else streams.in_order(b, stream)

    def each(consume: Consumer) -> None:
        start, known = len(b.block), len(b.events)
        stream = rows(list(map(whole, sources, started)))
        early, wrote = list(walk(b.block[start:])), len(b.events) > known
        stream.each(consume)
        changed = [event.path for event in b.events[known:]]
        is_stale = any(
            found.path.overlaps(path) and not (found.shallow and len(path.steps) >= len(found.path.steps))
            for statement in early
            for found in read_by(statement)
            for path in changed
        )
        if wrote or is_stale or any(isinstance(statement, Check | Require) for statement in early):
            b.refuse("what this iterator does depends on when its items are taken", "Wrap its source in list(...).")

    return Stream(each, once=True)


def _enumerate(b: Builder, source: Value, /, start: Value | None = None) -> Stream:
    first = None if start is None else b.bind(operators.number(b, start))

    def shifted(pair: Any) -> Value:
        return pair if first is None else (e.arithmetic(Kind.ADD, first, pair[0]), pair[1])

    if (known := streams.known_items(b, source)) is not None:
        return streams.once(streams.fixed(tuple(shifted((e.integer(at), item)) for at, item in enumerate(known))))
    return _by_index(b, [source], lambda wholes: streams.mapped(streams.numbered(b, wholes[0]), shifted))


def _zip(b: Builder, /, *sources: Value, strict: Value = e.FALSE) -> Stream:
    is_strict = operators.truth(b, strict)
    known = [found for source in sources if (found := streams.known_items(b, source)) is not None]
    if len(known) == len(sources) and (is_strict is e.FALSE or len(set(map(len, known))) < 2):
        return streams.once(streams.fixed(tuple(zip(*known, strict=False))))
    return _by_index(b, sources, lambda wholes: _side_by_side(b, wholes, is_strict))


def _side_by_side(b: Builder, wholes: Sequence[Value], is_strict: Expr = e.FALSE) -> Stream:
    sizes = [streams.size(b, whole) for whole in wholes]
    shortest = sizes[0]
    for size in sizes[1:]:
        shortest = b.bind(e.choice(e.less(size, shortest), size, shortest))

    def entry(whole: Value, index: Expr) -> Value:
        if isinstance(whole, tuple) or holds_mutable(read(b, whole).type.parts[0]):
            return items.item(b, whole, index)
        return part(b, whole, e.item(read(b, whole), index))

    def each(consume: Consumer) -> None:
        indexes = streams.counting(b, e.integer(0), shortest)
        indexes.each(lambda index: consume(tuple(entry(whole, read(b, index)) for whole in wholes)))
        uneven = e.disjunction(*(e.negation(e.equal(size, sizes[0])) for size in sizes[1:]))
        b.branch(e.conjunction(is_strict, uneven), lambda: b.fail("ValueError: zip() of unequal lengths"))

    return Stream(each)


def _pairwise(b: Builder, source: Value, /) -> Stream:
    def neighbours(wholes: list[Value]) -> Stream:
        whole = streams.collect(b, tuple, streams.of(b, wholes[0]))
        return _side_by_side(b, [whole, items.sliced(b, whole, e.integer(1), e.NONE, e.NONE)])

    return _by_index(b, [source], neighbours)


def _islice(b: Builder, source: Value, first: Value, second: Value | None = None, /) -> Stream:
    start, stop = (e.NONE, first) if second is None else (first, second)
    for bound in (bound for bound in (start, stop) if bound is not e.NONE):
        b.check(e.negation(e.less(operators.number(b, bound), e.integer(0))), "ValueError: a negative index")

    def cut(wholes: list[Value]) -> Stream:
        return streams.of(b, items.sliced(b, streams.collect(b, tuple, streams.of(b, wholes[0])), start, stop, e.NONE))

    return _by_index(b, [source], cut)


def backwards(b: Builder, source: Value) -> Stream:
    """The items of a sequence or a range, from the last to the first."""
    whole = streams.in_order(b, source)
    if isinstance(whole, tuple):
        return streams.fixed(whole[::-1])
    kind, check = read(b, whole).type, streams.watch(b, whole)
    if holds_mutable(kind.parts[0]):
        return streams.of(b, shallow(b, Op(Kind.REVERSED, kind, read(b, whole))))

    def each(consume: Consumer) -> None:
        check()
        loop(b, Op(Kind.REVERSED, kind, read(b, whole)), consume)

    return Stream(each)


def _reversed(b: Builder, source: Value, /) -> Value:
    if isinstance(source, Either) or isinstance(operators.type_of(b, source), t.Union):
        result: Value = operators.split(b, source, lambda one: _reversed(b, one))
        return result
    is_range = isinstance(source, Stream) and source.view == "range"
    if not (is_range or isinstance(operators.type_of(b, source), t.Seq) or isinstance(source, tuple | Static | Expr)):
        b.refuse("only a queue, a list, a tuple or a range can be reversed", "Use sorted(..., reverse=True).")
    if type(kind := operators.type_of(b, source)) is t.Record and kind.cls is not tuple:
        b.refuse(f"a {kind} cannot be reversed", "Reverse one of its fields.")
    return streams.once(backwards(b, source))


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
    is_set = stream.distinct and stream.view != "range"
    pool = streams.collect(b, frozenset if is_set else tuple, stream)
    rows = streams.of(b, pool) if is_set else streams.numbered(b, pool)

    def each(consume: Consumer) -> None:
        def give(x: Any, y: Any) -> None:
            same = operators.equals(b, x, y) if is_set else operators.equals(b, x[0], y[0])
            b.branch(e.negation(same), lambda: consume((x, y) if is_set else (x[1], y[1])))

        rows.each(lambda x: rows.each(lambda y: give(x, y)))

    return Stream(each, once=True)


def _product(b: Builder, /, *sources: Value, repeat: Value | None = None) -> Stream:
    if repeat is not None and not (isinstance(repeat, Const) and repeat.type is t.INT and repeat.value >= 0):
        b.refuse("`repeat` must be a constant count", "Use nested `for` clauses.")
    pools = [streams.of(b, streams.collect(b, tuple, streams.of(b, source))) for source in sources]
    pools *= 1 if repeat is None else repeat.value

    def each(consume: Consumer, row: tuple[Value, ...] = ()) -> None:
        if len(row) == len(pools):
            return consume(row)
        pools[len(row)].each(lambda value: each(consume, (*row, value)))

    return Stream(each, once=True)


def _next(b: Builder, source: Value, default: Value | None = None, /) -> Value:
    if not (isinstance(source, Stream) and source.once):
        b.refuse("next needs an iterator", "Pass a generator expression.")
    found = streams.first_of(b, streams.of(b, source))
    if found is None:
        b.refuse(streams.UNORDERED, "Take the item as a parameter, or use min(...).")
    result: Value = b.branch(
        operators.truth(b, found),
        lambda: items.item(b, found, e.integer(0)),
        lambda: b.fail("StopIteration") if default is None else default,
    )
    return result


MODELS: dict[Any, Callable[..., Any]] = {
    enumerate: _enumerate,
    filter: lambda b, test, source, /: calls.recipe(b, "filtered", test, source),
    iter: lambda b, source, /: streams.once(streams.of(b, source)),
    map: lambda b, f, source, /: streams.mapped(streams.of(b, source), lambda x: calls.call(b, f, [x], {})),
    next: _next,
    reversed: _reversed,
    zip: _zip,
    itertools.chain: lambda b, /, *sources: streams.chained([streams.of(b, source) for source in sources]),
    itertools.chain.from_iterable: lambda b, groups, /: calls.recipe(b, "flattened", groups),
    itertools.combinations: _combinations,
    itertools.islice: _islice,
    itertools.pairwise: _pairwise,
    itertools.permutations: _permutations,
    itertools.product: _product,
}

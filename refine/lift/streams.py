"""Iteration: what can be looped over, and the containers and totals that can be gathered from it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from enum import EnumType
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var
from geeg.refine.ir.places import Path
from geeg.refine.ir.statements import Block, Check, Fold, Gather, If, Require, Yield, walk
from geeg.refine.ir.statements import For as ForStatement
from geeg.refine.lift import attributes, calls, items, operators
from geeg.refine.lift.builder import Builder, Event, Loop, Purpose
from geeg.refine.lift.conversions import common, widened
from geeg.refine.lift.independence import determines, is_unvarying
from geeg.refine.lift.loops import loop
from geeg.refine.lift.memory import LONGEST_UNROLLED, constant, contained, fresh, part, path, read, shallow
from geeg.refine.lift.values import Either, Ref, Static, Stream, Value, holds_mutable, refs_in
from geeg.spec.language import types as t
from geeg.spec.language.annotations import type_of
from geeg.spec.language.node import Node
from geeg.spec.language.sorts import SortMeta

Consumer = Callable[[Value], None]
UNORDERED = "the result here can depend on the order of a set or dict"


def fixed(values: tuple[Value, ...], *, distinct: bool = False) -> Stream:
    def each(consume: Consumer) -> None:
        for value in values:
            consume(value)

    return Stream(each, items=values, distinct=distinct)


def once(stream: Stream) -> Stream:
    return Stream(stream.each, items=stream.items, distinct=stream.distinct, flat=stream.flat, once=True)


def chained(parts: list[Stream]) -> Stream:
    def each(consume: Consumer) -> None:
        for stream in parts:
            stream.each(consume)

    return Stream(each, once=True)


def every(b: Builder, kind: t.Type) -> Expr:
    """The set of all values of a finite type."""
    receivers = [operators.type_of(b, frame.receiver) for frame in b.frames if frame.receiver is not None]
    if b.purpose is not Purpose.CLAIM and any(kind and issubclass(kind.cls, Node) for kind in receivers):
        hint = "Keep the ones that it knows in a field, which __init__ or a message fills."
        b.refuse(f"a node cannot range over {kind}: it knows only its own fields", hint)
    return Op(Kind.EVERY, t.Set(frozenset, kind))


def counting(b: Builder, low: Expr, high: Expr) -> Stream:
    """`range(low, high)`."""
    low, high = b.bind(low), b.bind(high)
    if isinstance(low, Const) and isinstance(high, Const) and high.value - low.value <= LONGEST_UNROLLED:
        stream = fixed(tuple(map(e.integer, range(low.value, high.value))), distinct=True)
    else:
        source = Op(Kind.RANGE, t.Seq(tuple, t.INT, None), low, high)
        stream = Stream(lambda consume: loop(b, source, consume), distinct=True)
    stream.source, stream.view = (low, high), "range"
    return stream


def known_items(b: Builder, value: Value) -> tuple[Value, ...] | None:
    """The items of a tuple, a short range or the like. They cannot change, and taking them does nothing."""
    is_constant = isinstance(value, Ref) and value.items is not None
    if is_constant or isinstance(value, tuple | Static) or (isinstance(value, Stream) and value.items is not None):
        return _of(b, value).items if not (isinstance(value, Stream) and value.once) else None
    return None


def watch(b: Builder, container: Value) -> Callable[[], None]:
    """An iterator holds a position in its container, which means nothing once the container has changed."""
    born, paths = e.serial(), [path(read(b, ref)) for ref in _refs(container)]

    def check() -> None:
        if any(event.when > born and event.path.overlaps(each) for event in b.events for each in paths):
            b.refuse("this iterator was made before a write to its container", "Use it at once, or collect it first.")

    return check


def _refs(value: Value | None) -> Iterator[Ref]:
    if isinstance(value, Either):
        yield from (*_refs(value.then), *_refs(value.otherwise))
    elif isinstance(value, Stream):
        yield from _refs(value.source)
    elif isinstance(value, Ref) and value.items is None:
        yield value


def of(b: Builder, value: Value) -> Stream:
    """What `for x in value` goes through."""
    stream = _of(b, value)
    if not any(_refs(value)):
        return stream

    def each(consume: Consumer) -> None:
        watched.check()
        stream.each(consume)

    watched = Stream(each, items=stream.items, distinct=stream.distinct, source=stream.source, view=stream.view)
    watched.check = watch(b, value)
    return watched


def _of(b: Builder, value: Value) -> Stream:
    if isinstance(value, Ref) and value.items is not None:
        return fixed(value.items)
    if isinstance(value, Stream):
        if value.once:
            if ("used", value) in b.facts.names or (b.loops and value.born < b.loops[-1].born):
                b.refuse("an iterator can be used only once", "Collect it in a set or a list first.")
            b.facts.names["used", value] = e.TRUE
            return Stream(value.each, items=value.items, distinct=value.distinct, flat=value.flat)
        return value
    if isinstance(value, tuple):
        return fixed(value)
    if isinstance(value, Static) and isinstance(value.known, SortMeta):
        return of(b, every(b, type_of(value.known)))
    if isinstance(value, Static) and isinstance(value.known, EnumType):
        return fixed(tuple(constant(b, member) for member in value.known), distinct=True)  # type: ignore[var-annotated]
    if isinstance(value, Static) and isinstance(value.known, range) and value.known.step == 1:
        return counting(b, e.integer(value.known.start), e.integer(value.known.stop))
    kind = operators.type_of(b, value)
    if isinstance(value, Either) or isinstance(kind, t.Union):
        operators.split(b, value, lambda one: b.fail("TypeError: None is not iterable") if one is e.NONE else None)
        return Stream(lambda consume: operators.split(b, value, lambda one: of(b, one).each(consume)))
    if isinstance(kind, t.Set | t.Seq | t.Map):
        return view(b, value, "keys" if isinstance(kind, t.Map) else "")
    expr = b.bind(read(b, value)) if not isinstance(value, Ref) else read(b, value)
    if t.is_tuple(expr.type):
        return fixed(tuple(part(b, value, e.get(expr, index)) for index in range(len(expr.type.parts))))
    if isinstance(expr.type, t.Record) and "__iter__" in dir(expr.type.cls):
        return of(b, calls.call(b, attributes.attribute(b, value, "__iter__"), [], {}))
    if expr.type is t.NONE:
        b.fail("TypeError: None is not iterable")
    b.refuse(f"a {expr.type} cannot be looped over", "Loop over a container, a range, a Sort or an Enum.")


def view(b: Builder, container: Value, aspect: str) -> Stream:
    """A container's items, or a map's "keys", "values" or "items"."""
    held = container
    if isinstance(container, Ref):
        held = Ref(read(b, container), **_qualities(container))
        held.lender = container.lender

    def each(consume: Consumer) -> None:
        source = read(b, held)
        if source.type.cls is Counter and aspect != "values":
            b.sees_zero_counts = True

        def give(key: Expr) -> None:
            if aspect in ("values", "items"):
                b.sees_zero_counts = b.sees_zero_counts or source.type.cls is Counter
                value = part(b, held, e.item(source, key))
                consume(value if aspect == "values" else (key, value))
            else:
                consume(key)

        if isinstance(source.type, t.Seq) and holds_mutable(source.type.item):
            numbered(b, held).each(lambda pair: consume(pair[1]))  # type: ignore[index]
        else:
            was_distinct = isinstance(container, Ref) and container.distinct
            loop(b, source, give, distinct=was_distinct and all(event.path.root is not source for event in b.events))

    is_seq = isinstance(operators.type_of(b, container), t.Seq)
    return Stream(each, distinct=not is_seq and aspect != "values", source=held, view=aspect)


def _qualities(ref: Ref) -> dict[str, Any]:
    return {"frozen": ref.frozen, "borrowed": ref.borrowed, "born": ref.born if ref.borrowed else None}


class Gathered:
    """What a stream yields: the variable that folds it, the type of its items, and what is known of them."""

    def __init__(
        self, b: Builder, fold: Fold, stream: Stream, result: Callable[[t.Type], t.Type], since: int | None = None
    ) -> None:
        """A container that was made after `since`, and for one item alone, moves into the result."""
        self.ordered, self.distinct, self.borrowed = True, True, False
        self.lender: Path | None = None
        self._b, self._fold, self._depth, self._yields = b, fold, len(b.loops), list[Expr]()
        self._since, self._moves = since or e.serial(), list[Event]()
        self.var = b.gather(fold, lambda give: stream.each(lambda item: give(self._note(item))), lambda: t.NEVER)
        b.events += tuple(self._moves) if since else ()
        self.item = common(b, [expr.type for expr in self._yields])
        self.var.type = result(self.item)
        statement = b.block[-1]
        assert isinstance(statement, Gather)
        if any(expr.type is not self.item for expr in self._yields):
            self._widen(statement.body)

    def _note(self, item: Value) -> Expr:
        b = self._b
        expr = b.bind(contained(b, item))
        loops = b.loops[self._depth :]
        unordered = [entry for entry in loops if not entry.ordered]
        self.ordered = self.ordered and not unordered
        self.distinct = not self._yields and all(entry.distinct and determines([expr], entry.var) for entry in loops)
        if holds_mutable(expr.type):
            self._take(item, loops)
        if self._fold is Fold.MAP:
            if expr.type.cls is not tuple or len(expr.type.parts) != 2 or not isinstance(expr.type, t.Record):
                b.refuse("a dict is built from (key, value) pairs", "Use a dict comprehension.")
            key, value = e.get(expr, 0), e.get(expr, 1)
            if not all(determines([key], entry.var) or is_unvarying(value, entry) for entry in unordered):
                hint = "Use the loop's own item as the key, or as a part of it."
                b.refuse("two items may give the same key, and then the order of a set or dict decides", hint)
        self._yields.append(expr)
        return expr

    def _take(self, item: Value, loops: list[Loop]) -> None:
        b, since = self._b, loops[-1].born if loops else self._since
        for ref in refs_in(item):
            place = read(b, ref)
            if isinstance(place, Var) and place.born > since and not ref.frozen:
                self._moves.append(Event(e.serial(), path(place), b.span(), unseats=True))
                b.events += (self._moves[-1],)
            else:
                root, steps = path(place)
                is_once = len(loops) == 1 and loops[0].distinct and bool(steps) and steps[-1] is loops[0].var
                lender = ref.lender if ref.frozen else Path(root, steps[:-1])
                self.lender, self.borrowed = lender if is_once and not self.borrowed else None, True

    def _widen(self, block: Block) -> None:
        """Give every yield the type of them all."""
        b, old = self._b, list(block)
        outer, b.block = b.block, block
        block.clear()
        for statement in old:
            if isinstance(statement, If):
                self._widen(statement.then)
                self._widen(statement.otherwise)
            elif isinstance(statement, ForStatement):
                self._widen(statement.body)
            b.emit(Yield(widened(b, statement.value, self.item)) if isinstance(statement, Yield) else statement)
        b.block = outer


def collect(b: Builder, cls: Any, stream: Stream, since: int | None = None) -> Value:
    """`set(stream)`, `deque(stream)` and so on."""
    if cls is tuple and stream.flat:
        values: list[Value] = []
        stream.each(values.append)
        return tuple(values)
    if cls in (list, tuple) and stream.view in ("values", "items") and isinstance(stream.source, Ref):
        stream.check()
        return _entries(b, stream.source, stream.view)
    source = operators.type_of(b, stream.source) if stream.source is not None and not stream.view else None
    if stream.source is not None and source is not None:
        stream.check()
        if isinstance(source, t.Set) and cls in (set, frozenset):
            return shallow(b, Op(Kind.CAST, t.Set(cls, source.item), read(b, stream.source)))
        if isinstance(source, t.Seq) and cls not in (set, frozenset, dict, Counter):
            return shallow(b, Op(Kind.CAST, t.Seq(cls, source.item, None), read(b, stream.source)))
    if cls in (set, frozenset, Counter):
        fold = Fold.COUNT if cls is Counter else Fold.SET
        got = Gathered(b, fold, stream, lambda item: t.Map(cls, item, t.INT) if cls is Counter else t.Set(cls, item))
    elif cls is dict:
        got = Gathered(b, Fold.MAP, stream, lambda pair: t.Map(cls, *(pair.parts or (t.NEVER, t.NEVER))), since)
    else:
        got = Gathered(b, Fold.SEQ, stream, lambda item: t.Seq(cls, item, None), since)
        if not got.ordered:
            return _listing(b, got, stream.distinct or got.distinct)
    if not isinstance(got.var.type, t.Seq) and holds_mutable(got.var.type.parts[0]):
        b.refuse(f"a {got.var.type.parts[0]} cannot be hashed", "Use a frozenset or a tuple.")
    result = fresh(b, got.var if got.item is not t.NEVER else e.default(got.var.type), borrowed=got.borrowed)
    if isinstance(result, Ref):
        result.lender = got.lender
    return result


def _entries(b: Builder, mapping: Ref, aspect: str) -> Stream:
    """`list(mapping.items())` or `list(mapping.values())`. Containers among the values stay where they are."""
    place, born = read(b, mapping), mapping.born if mapping.borrowed else e.serial()
    earlier = b.bind(place)
    b.sees_zero_counts = b.sees_zero_counts or place.type.cls is Counter

    def entry(key: Expr) -> Value:
        value: Value = e.item(earlier, key)
        if holds_mutable(place.type.parts[1]):
            value = Ref(e.item(place, key), frozen=mapping.frozen, borrowed=mapping.borrowed, born=born)
        return value if aspect == "values" else (key, value)

    return Stream(lambda consume: loop(b, earlier, lambda key: consume(entry(key))), view="list")


def _listing(b: Builder, got: Gathered, distinct: bool) -> Stream:
    """A list in the order of a set or dict. It can be looped over, counted and searched, and nothing else."""
    if holds_mutable(got.item):
        b.refuse("this list would share containers with the state", "Loop over the keys, and look each one up.")
    if distinct:
        statement = b.block.pop()
        assert isinstance(statement, Gather)
        got.var.type = t.Set(frozenset, got.item)
        b.emit(statement._replace(fold=Fold.SET))
    return Stream(lambda consume: loop(b, got.var, consume, ordered=False), distinct=distinct, view="list")


def total(b: Builder, stream: Stream) -> Expr:
    numbers = mapped(stream, lambda item: operators.number(b, item))
    if stream.items is not None and len(stream.items) > 0:
        terms: list[Expr] = []
        numbers.each(lambda n: terms.append(b.pin(read(b, n))))
        result = terms[0]
        for term in terms[1:]:
            result = e.arithmetic(Kind.ADD, result, term)
        return result
    return Gathered(b, Fold.SUM, numbers, lambda _: t.INT).var


def mapped(stream: Stream, change: Callable[[Value], Value]) -> Stream:
    return Stream(lambda consume: stream.each(lambda item: consume(change(item))), once=True, flat=stream.flat)


def size(b: Builder, sequence: Value) -> Expr:
    return e.integer(len(sequence)) if isinstance(sequence, tuple) else b.pin(operators.length(b, read(b, sequence)))


def count(b: Builder, stream: Stream) -> Expr:
    return total(b, mapped(stream, lambda _: e.integer(1)))


def in_order(b: Builder, value: Value, hint: str = "Use a queue or a list, or sorted(...).") -> Value:
    """An iterable as a sequence that can be indexed."""
    if isinstance(operators.type_of(b, value), t.Seq):
        return value
    listed = collect(b, tuple, of(b, value))
    if isinstance(listed, Stream):
        b.refuse(UNORDERED, hint)
    return listed


def first_of(b: Builder, stream: Stream) -> Value | None:
    """A sequence that begins with a stream's first item, or None if the order of a set or dict would decide.

    Python goes no further than that item. So the sequence is gathered without the stream's checks and guards, and a
    second pass, which stops there, makes them.
    """
    start = len(b.block)
    found = collect(b, tuple, Stream(stream.each))
    if isinstance(found, Stream):
        del b.block[start:]
        return None
    if any(isinstance(statement, Check | Require) for statement in walk(b.block[start:])):
        b.block[start:] = _unchecked(b.block[start:])
        b.any(lambda give: stream.each(lambda _: give(e.TRUE)))
    return found


def _unchecked(block: Block) -> Block:
    for statement in block:
        for inner in (statement.then, statement.otherwise) if isinstance(statement, If) else ():
            inner[:] = _unchecked(inner)
        if isinstance(statement, ForStatement | Gather):
            statement.body[:] = _unchecked(statement.body)
    return [statement for statement in block if not isinstance(statement, Check | Require)]


def numbered(b: Builder, value: Value) -> Stream:
    """`enumerate(value)`, which can be gone through more than once."""
    whole = in_order(b, value)
    if isinstance(whole, tuple):
        return fixed(tuple((e.integer(index), item) for index, item in enumerate(whole)))

    def each(consume: Consumer) -> None:
        indexes = Op(Kind.RANGE, t.Seq(tuple, t.INT, None), e.integer(0), operators.length(b, read(b, whole)))
        loop(b, indexes, lambda index: consume((index, part(b, whole, e.item(read(b, whole), index)))))

    return Stream(each)


def unpacked(b: Builder, value: Value, count: int, star: int | None = None) -> tuple[Value, ...]:
    """The values for `count` targets, of which one may be starred."""

    def unpack(one: Value) -> tuple[Value, ...]:
        if count == 1 and star is None and isinstance(kind := operators.type_of(b, one), t.Set):
            b.check(b.pin(e.equal(operators.length(b, read(b, one)), e.integer(1))), "ValueError: not one item")
            return (Gathered(b, Fold.ONLY, of(b, one), lambda _: kind.item).var,)
        whole = in_order(b, one)
        length = size(b, whole)
        fits = e.equal(length, e.integer(count)) if star is None else e.less(e.integer(count - 2), length)
        if fits is not e.TRUE:
            b.check(fits, "ValueError: the wrong number of values to unpack")
        if star is None:
            return tuple(items.item(b, whole, e.integer(index)) for index in range(count))
        after = star + 1 - count
        listed = collect(b, list, of(b, whole))
        middle = items.sliced(b, listed, e.integer(star), e.integer(after) if after else e.NONE, e.NONE)
        ends = [[items.item(b, whole, e.integer(index)) for index in side] for side in (range(star), range(after, 0))]
        return (*ends[0], middle, *ends[1])

    result: tuple[Value, ...] = operators.split(b, value, unpack)
    return result

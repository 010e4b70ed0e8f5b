"""Subscripts: reading, writing and deleting the items of dicts, queues and tuples."""

from collections import Counter, deque
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op
from geeg.refine.ir.statements import Change
from geeg.refine.lift import operators, streams
from geeg.refine.lift.builder import Builder
from geeg.refine.lift.conversions import coerced
from geeg.refine.lift.memory import contained, literal, make_room, part, read, shallow, store, writable, write
from geeg.refine.lift.values import Ref, Static, Value, holds_mutable
from geeg.spec.language import types as t


def item(b: Builder, whole: Value, key: Value) -> Value:
    if isinstance(whole, Static) and hasattr(whole.known, "__class_getitem__"):
        return whole  # `set[Item]` builds what `set` does.
    result: Value = operators.split(b, whole, lambda one: _item(b, one, key))
    return result


def _item(b: Builder, whole: Value, key: Value) -> Value:
    kind = operators.type_of(b, whole)
    if isinstance(whole, tuple) or t.is_tuple(kind):
        values, index = streams.of(b, whole).items or (), operators.number(b, key)
        if isinstance(index, Const):
            at: int = index.value
            return values[at] if -len(values) <= at < len(values) else b.fail("IndexError")
        whole = shallow(b, literal(b, tuple, [contained(b, value) for value in values]))
    expr = read(b, whole)
    if isinstance(expr.type, t.Seq):
        index = position(b, expr, key)
        return part(b, whole, e.item(expr, _from_start(b, expr, index) if holds_mutable(expr.type.item) else index))
    if expr.type is t.NONE:
        b.fail("TypeError: None has no items")
    if not isinstance(expr.type, t.Map):
        b.refuse(f"a {expr.type} has no items to look up", "Only dicts, queues, lists and tuples do.")
    present, found = look_up(b, expr, key)
    if expr.type.cls is Counter:
        return b.pin(e.choice(present, e.item(expr, found), e.integer(0)))
    b.check(present, "KeyError")
    return part(b, whole, e.item(expr, found))


def look_up(b: Builder, mapping: Expr, key: Value) -> tuple[Expr, Expr]:
    """Whether a map has a key, or a set an item, and that key."""
    fits, found = operators.key_for(b, mapping, key)
    return b.pin(e.conjunction(fits, e.has(mapping, found))), found


def position(b: Builder, sequence: Expr, key: Value) -> Expr:
    """An index that has been checked."""
    index, size = b.bind(operators.number(b, key)), operators.length(b, sequence)
    if isinstance(index, Const):
        b.check(e.less(e.integer(max(index.value, ~index.value)), size), "IndexError")
    else:
        from_end = e.arithmetic(Kind.SUBTRACT, e.integer(-1), index)
        b.check(e.conjunction(e.less(index, size), e.less(from_end, size)), "IndexError")
    return index


def _from_start(b: Builder, sequence: Expr, index: Expr) -> Expr:
    """An index that is not negative: no other means the same item, and a push leaves it alone."""
    if any(index is loop.var and loop.counts_up for loop in b.loops):
        return index
    return b.bind(e.choice(e.less(index, e.integer(0)), e.arithmetic(Kind.ADD, index, e.size(sequence)), index))


def sliced(b: Builder, whole: Value, start: Value, stop: Value, step: Value) -> Value:
    def cut(chosen: list[Value], rest: tuple[Value, ...]) -> Any:
        return operators.split(b, rest[0], lambda one: cut([*chosen, one], rest[1:])) if rest else _sliced(b, *chosen)

    result: Value = cut([], (whole, start, stop, step))
    return result


def _sliced(b: Builder, whole: Value, start: Value, stop: Value, step: Value) -> Value:
    bounds = [None if bound is e.NONE else b.bind(operators.number(b, bound)) for bound in (start, stop, step)]
    known: list[Any] = [bound.value if isinstance(bound, Const) else bound for bound in bounds]
    kind = operators.type_of(b, whole)
    if isinstance(whole, tuple) or t.is_tuple(kind):
        values = streams.of(b, whole).items or ()
        if not any(isinstance(bound, Expr) for bound in known) and known[2] != 0:
            return values[slice(*known)]
        whole = shallow(b, literal(b, tuple, [contained(b, value) for value in values]))
    expr = read(b, whole)
    if expr.type is t.NONE:
        b.fail("TypeError: None has no items")
    if not isinstance(expr.type, t.Seq) or expr.type.cls is deque:
        b.refuse(f"a {expr.type} cannot be sliced", "Only a list or a tuple can: write list(queue)[1:].")
    if known == [None, None, -1]:
        return shallow(b, Op(Kind.REVERSED, expr.type, expr))
    if known[2] not in (None, 1):
        b.refuse("a slice cannot have a step", "Use a comprehension over range(...).")
    return shallow(b, between(expr, bounds[0] or e.integer(0), bounds[1]))


def between(sequence: Expr, start: Expr, stop: Expr | None = None) -> Expr:
    return Op(Kind.SLICE, sequence.type, sequence, start, *(() if stop is None else (stop,)))


def copy_of(b: Builder, container: Value) -> Value:
    """`copy.copy(container)`."""

    def copy(one: Value) -> Value:
        return shallow(b, read(b, one)) if isinstance(one, Ref) else one

    result: Value = operators.split(b, container, copy)
    return result


def slot(b: Builder, whole: Value, key: Value, value_type: t.Type) -> Expr:
    """The place of an item that is about to be assigned."""
    place = writable(b, whole)
    if isinstance(place.type, t.Seq):
        make_room(b, whole, value_type)
        index = position(b, place, key)
        return e.item(place, _from_start(b, place, index) if b.loops or holds_mutable(place.type.item) else index)
    if not isinstance(place.type, t.Map):
        b.refuse(f"a {place.type} has no items to assign", "Only dicts, queues and lists do.")
    make_room(b, whole, operators.hashable(b, key).type, t.INT if place.type.cls is Counter else value_type)
    return e.item(place, b.bind(coerced(b, read(b, key), place.type.parts[0])))


def assign(b: Builder, whole: Value, key: Value, value: Value) -> None:
    operators.split(b, whole, lambda one: store(b, slot(b, one, key, read(b, value).type), value))


def delete(b: Builder, whole: Value, key: Value) -> None:
    def remove(one: Value) -> None:
        place = writable(b, one)
        if isinstance(place.type, t.Seq):
            return remove_at(b, place, position(b, place, key))
        if not isinstance(place.type, t.Map):
            b.refuse(f"a {place.type} has no items to delete", "Only dicts, queues and lists do.")
        if place.type.cls is not Counter:
            b.check(look_up(b, place, key)[0], "KeyError")
        discard(b, place, key)

    operators.split(b, whole, remove)


def discard(b: Builder, place: Expr, key: Value) -> None:
    fits, found = operators.key_for(b, place, key)
    b.branch(fits, lambda: write(b, Change.REMOVE, place, found))


def remove_at(b: Builder, place: Expr, index: Expr) -> None:
    if isinstance(index, Const) and index.value in (0, -1):
        return write(b, Change.POP if index.value else Change.POP_LEFT, place)
    index = _from_start(b, place, index)
    rest = between(place, e.arithmetic(Kind.ADD, index, e.integer(1)))
    write(b, Change.ASSIGN, place, Op(Kind.JOIN, place.type, between(place, e.integer(0), index), rest), in_place=True)

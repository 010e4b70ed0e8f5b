"""Locals that carry a total, a flag or an extreme across the iterations of a bulk loop.

Each is updated without being read, so that the order of the iterations does not matter.
"""

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Expr
from geeg.refine.ir.statements import Change, Check, Fold, Require, walk
from geeg.refine.lift import blocks, calls, methods, operators, ordering, terms
from geeg.refine.lift.builder import Builder
from geeg.refine.lift.memory import fresh, local, write
from geeg.refine.lift.values import Cell, Pool, Static, Value
from geeg.spec.language import types as t


class _Offer(NamedTuple):
    """A statement that keeps the lesser or the greater of a local and a value."""

    statement: ast.stmt
    fold: Fold
    value: ast.expr
    replaces_none: bool = False


def carry(b: Builder, name: str, start: Expr, loop: ast.For) -> Callable[[], Value] | None:
    """If a loop only accumulates in a name, prepares for that, and returns what gives its value afterwards."""
    changes = list(_changes(name, loop.body))
    offers = [offer for node in calls.own_nodes(loop.body) if (offer := _offer(b, name, node))]
    if len(offers) == len(changes) and len({offer.fold for offer in offers}) == 1:
        return _pool(b, name, start, offers)
    varying = set(calls.assigned_in([loop]))
    if not all(_accumulates(change, name, varying) for change in changes):
        return None
    cell = Cell(local(b, start, name))
    b.name(name, cell)
    for change in changes:
        if update := _update(b, name, cell.var, change):
            b.frame.updates[change] = update
    return lambda: b.pin(cell.var)


def is_changed_in_place(name: str, body: Sequence[ast.stmt]) -> bool:
    return all(isinstance(change, ast.AugAssign) for change in _changes(name, body))


def _changes(name: str, body: Sequence[ast.stmt]) -> Iterator[ast.AST]:
    """The statement, or else the target, of each assignment to a name."""
    seen: set[ast.AST] = set()
    for node in calls.own_nodes(body):
        if isinstance(node, ast.Assign | ast.AugAssign):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if _is(target, name):
                    seen.add(target)
                    yield node
        elif node not in seen and name in (getattr(node, "id", None), getattr(node, "name", None)):
            yield from () if isinstance(getattr(node, "ctx", None), ast.Load) else (node,)


def _is(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _accumulates(change: ast.AST, name: str, varying: set[str]) -> bool:
    if not isinstance(change, ast.Assign):
        return isinstance(change, ast.AugAssign)
    mentioned = calls.mentioned_in([change.value])
    return name in mentioned or (isinstance(change.value, ast.Constant | ast.Attribute) and not mentioned & varying)


def _update(b: Builder, name: str, var: Expr, change: ast.AST) -> Callable[[], None] | None:
    match change:
        case ast.AugAssign(op=ast.BitAnd() | ast.BitOr()) if var.type is t.BOOL:
            return partial(_flag, b, var, isinstance(change.op, ast.BitOr), change.value, skippable=False)
        case ast.Assign(targets=[_], value=ast.BoolOp(op=op, values=[x, y])) if var.type is t.BOOL:
            if _is(x, name) or _is(y, name):
                other = y if _is(x, name) else x
                return partial(_flag, b, var, isinstance(op, ast.Or), other, skippable=other is y)
        case ast.Assign(targets=[target], value=ast.BinOp(left=x, op=op, right=y)) if var.type is t.INT:
            if _is(x, name):
                return partial(blocks.augment, b, target, op, y)
            if _is(y, name) and isinstance(op, ast.Add):
                return partial(blocks.augment, b, target, op, x)
    return None


def _flag(b: Builder, var: Expr, is_or: bool, node: ast.expr, *, skippable: bool) -> None:
    start, known = len(b.block), len(b.events)
    value = terms.evaluate(b, node)
    acts = len(b.events) > known or any(isinstance(done, Check | Require) for done in walk(b.block[start:]))
    if not isinstance(value, Expr) or value.type is not t.BOOL or (skippable and acts):
        b.refuse("what this does can depend on the order of the loop's iterations", "Use any(...) or all(...).")
    b.branch(value if is_or else e.negation(value), lambda: write(b, Change.ASSIGN, var, e.boolean(is_or)))


def _offer(b: Builder, name: str, node: ast.AST) -> _Offer | None:
    """Recognises `best = max(best, x)`, and `if best is None or x > best: best = x` with or without its first test."""
    match node:
        case ast.Assign(targets=[target], value=ast.Call(func=ast.Name("min" | "max" as f), args=[x, y], keywords=[])):
            if _is(target, name) and (_is(x, name) or _is(y, name)):
                known = terms.look_up(b, f)
                fold = {min: Fold.MIN, max: Fold.MAX}.get(known.known) if isinstance(known, Static) else None
                return _Offer(node, fold, y if _is(x, name) else x) if fold else None
        case ast.If(test=test, body=[ast.Assign(targets=[target], value=value)], orelse=[]) if _is(target, name):
            is_either = isinstance(test, ast.BoolOp) and isinstance(test.op, ast.Or)
            *first, last = test.values if is_either else [test]  # type: ignore[attr-defined]
            if list(map(ast.unparse, first)) in ([], [f"{name} is None"]) and (fold := _improves(last, name, value)):
                return _Offer(node, fold, value, bool(first))
    return None


def _improves(test: ast.expr, name: str, value: ast.expr) -> Fold | None:
    match test:
        case ast.Compare(left=x, ops=[ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE() as op], comparators=[y]):
            lesser, greater = (x, y) if isinstance(op, ast.Lt | ast.LtE) else (y, x)
            for fold, old, new in ((Fold.MAX, lesser, greater), (Fold.MIN, greater, lesser)):
                if _is(old, name) and ast.dump(new) == ast.dump(value):
                    return fold
    return None


def _pool(b: Builder, name: str, start: Expr, offers: list[_Offer]) -> Callable[[], Value]:
    """The loop collects the values on offer, and the extreme is taken afterwards."""
    pool = fresh(b, e.default(t.Set(set, t.NEVER)), name=name)
    may_be_none = all(offer.replaces_none for offer in offers)

    def add(value: Value) -> None:
        if not (may_be_none and value is e.NONE):
            calls.call(b, methods.method(b, pool, "add"), [value], {})

    def take(offer: _Offer) -> None:
        known = len(b.events)
        value = terms.evaluate(b, offer.value)
        if len(b.events) > known or value is e.NONE:
            b.refuse("what this does can depend on the order of the loop's iterations", "Use min(...) or max(...).")
        add(value)

    operators.split(b, start, add)
    b.name(name, Pool(f"`{name}` depends on the order of the loop's iterations", "Use it only after the loop."))
    b.frame.updates |= {offer.statement: partial(take, offer) for offer in offers}
    default = e.NONE if t.NONE in t.variants(start.type) else None
    return lambda: ordering.extreme(offers[0].fold, b, pool, default=default)

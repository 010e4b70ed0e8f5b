"""Rules say all that an action does, if it only compares the state's integers with constants and adds to them."""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var
from geeg.refine.ir.statements import (
    Block,
    Change,
    Check,
    Let,
    Require,
    Write,
)
from geeg.spec.language import types as t


class Count(NamedTuple):
    """An integer of the state: the one that these fields lead to, or with a `key`, that entry of the dict there."""

    fields: tuple[int, ...]
    key: tuple[Any, ...] = ()


class Limit(NamedTuple):
    """Either end may be infinite."""

    of: Count
    low: float
    high: float


class Rule(NamedTuple):
    """The call with these arguments is enabled within all the limits, and adds so much to each count."""

    arguments: tuple[Any, ...]
    limits: tuple[Limit, ...]
    changes: dict[Count, int]


class Rules(NamedTuple):
    """They say all that the action does, in any state that has each of `counts`."""

    rules: list[Rule]
    counts: list[Count]


def spelled_out(rules: Rules, state: Var, parameters: Sequence[Var]) -> Block:
    """Statements with no table and no loop. They fail in a state that lacks a count, and else do as the rules do."""
    block: Block = []
    places = {count: _place(count, state) for count in rules.counts}
    olds = {count: Var(t.INT, "count", definition=place) for count, place in places.items()}
    for count, place in places.items():
        if count.key and isinstance(place, Op):
            block.append(Check(e.has(*place.args), "KeyError", None))
        block.append(Let(olds[count], place))
    enabled: list[Expr] = []
    amounts: dict[Count, dict[int, list[Expr]]] = {}
    for rule in rules.rules:
        pairs = zip(parameters, rule.arguments, strict=True)
        is_chosen = e.conjunction(*(e.equal(var, Const(var.type, value)) for var, value in pairs))
        tests = [e.less(e.integer(int(low) - 1), olds[count]) for count, low, _ in rule.limits if low != -inf]
        tests += [e.less(olds[count], e.integer(int(high) + 1)) for count, _, high in rule.limits if high != inf]
        enabled.append(e.conjunction(is_chosen, *tests))
        for count, more in rule.changes.items():
            amounts.setdefault(count, {}).setdefault(more, []).append(is_chosen)
    block.append(Require(e.disjunction(*enabled), None))
    for count, ways in amounts.items():
        new: Expr = olds[count]
        for more, calls in ways.items():
            new = e.choice(e.disjunction(*calls), e.arithmetic(Kind.ADD, olds[count], e.integer(more)), new)
        block.append(Write(Change.ASSIGN, places[count], new, None))
    return block


def _place(count: Count, state: Var) -> Expr:
    place: Expr = state
    for index in count.fields:
        place = e.get(place, index)
    return e.item(place, Const(place.type.parts[0], count.key[0])) if count.key else place

"""Runs the IR on Python values. It is written from the IR's own description, and shares no code with a back end.

Wherever the IR says that a value or an order does not matter, it picks an awkward one.
"""

import operator
from collections import Counter
from itertools import combinations

from geeg.refine.ir.expressions import Const, Kind, Var
from geeg.refine.ir.statements import Change, Check, Fold, For, Gather, If, Let, Mark, Require, Write, Yield, walk
from geeg.spec.language import Cycle, Refused, majority
from geeg.spec.language import types as t
from geeg.spec.language.primitives import every, record
from geeg.spec.language.state import State, restore


class Raised(Exception):
    """A `Check` failed."""


class Either(Exception):
    """The order of a set or dict decides whether a check fails before a guard does, or before a search ends."""


class _Found(Exception):
    pass


def unshared(value):
    """A deep copy in which no container is in two places."""
    if isinstance(value, State):
        return restore(type(value), {name: unshared(vars(value)[name]) for name in value._model.fields})
    if isinstance(value, dict):
        return type(value)({key: unshared(item) for key, item in value.items()})
    if isinstance(value, set):
        return set(value)
    return type(value)(map(unshared, value)) if isinstance(value, t.MUTABLE) or type(value) is tuple else value


def arbitrary(kind):
    match kind:
        case t.Object():
            return restore(kind.cls, dict(zip(kind.names, map(arbitrary, kind.parts), strict=True)))
        case t.Record():
            return record(kind, tuple(map(arbitrary, kind.parts)))
        case t.Union():
            return arbitrary(kind.parts[-1]) if kind.parts else None
        case t.Ring():
            return Cycle(kind.item.cls)
        case t.Identifier() | t.Enumeration():
            return list(kind.cls)[-1]
    return {t.INT: 41, t.BOOL: True, t.STR: "?"}[kind] if kind in (t.INT, t.BOOL, t.STR) else kind.cls()


def _is(value, variant):
    if variant.cls is tuple and isinstance(variant, t.Record):
        return type(value) is tuple and len(value) == len(variant.parts)
    return isinstance(value, variant.cls) if variant is t.INT or t.is_mutable(variant) else type(value) is variant.cls


def _get(op, whole):
    owner = op.args[0].type
    return whole[op.detail] if owner.cls is tuple else getattr(whole, owner.names[op.detail])


def _item(op, whole, key):
    present = key in whole if isinstance(whole, dict) else -len(whole) <= key < len(whole)
    return whole[key] if present else arbitrary(op.type)


def _plain(function):
    return lambda op, *args: function(*args)


_OPERATIONS = {
    Kind.NOT: _plain(operator.not_),
    Kind.AND: lambda op, *args: all(args),
    Kind.OR: lambda op, *args: any(args),
    Kind.IF: lambda op, condition, a, b: a if condition else b,
    Kind.EQUAL: _plain(operator.eq),
    Kind.LESS: _plain(operator.lt),
    Kind.ADD: _plain(operator.add),
    Kind.SUBTRACT: _plain(operator.sub),
    Kind.MULTIPLY: _plain(operator.mul),
    Kind.DIVIDE: lambda op, a, b: a // b if b else 41,
    Kind.MODULO: lambda op, a, b: a % b if b else 41,
    Kind.MAKE: lambda op, *args: record(op.type, args),
    Kind.GET: _get,
    Kind.INJECT: lambda op, value: value,
    Kind.IS: lambda op, value: _is(value, op.detail),
    Kind.AS: lambda op, value: value if _is(value, op.type) else arbitrary(op.type),
    Kind.DEFAULT: lambda op: arbitrary(op.type),
    Kind.LITERAL: lambda op, *args: op.type.cls(args),
    Kind.CAST: lambda op, value: op.type.cls(value),
    Kind.EVERY: lambda op: frozenset(every(op.type.item)),
    Kind.RANGE: lambda op, low, high: tuple(range(low, high)),
    Kind.HAS: _plain(operator.contains),
    Kind.ITEM: _item,
    Kind.SIZE: _plain(len),
    Kind.MAJORITY: _plain(majority),
    Kind.JOIN: lambda op, a, b: op.type.cls([*a, *b]),
    Kind.SLICE: lambda op, whole, start, stop=None: op.type.cls(list(whole)[start:stop]),
    Kind.REVERSED: lambda op, whole: op.type.cls(reversed(whole)),
    Kind.PAIRS: lambda op, whole: tuple(combinations(whole, 2)),
    Kind.AFTER: _plain(Cycle.after),
    Kind.BETWEEN: _plain(Cycle.between),
    Kind.APPLY: lambda op, *args: op.detail(*args),
}
_FOLDS = {
    Fold.SUM: lambda kind, values: sum(values),
    Fold.MIN: lambda kind, values: min(values, default=arbitrary(kind)),
    Fold.MAX: lambda kind, values: max(values, default=arbitrary(kind)),
    Fold.ONLY: lambda kind, values: values[0] if len(values) == 1 else arbitrary(kind),
    Fold.DISTINCT: lambda kind, values: len(set(values)) == len(values),
    Fold.SET: lambda kind, values: kind.cls(values),
    Fold.SEQ: lambda kind, values: kind.cls(values),
    Fold.SORTED: lambda kind, values: sorted(values),
    Fold.MAP: lambda kind, values: kind.cls(dict(values)),
    Fold.COUNT: lambda kind, values: Counter(values),
}


def run(program, routine, state, arguments):
    """Gives the result, and changes `state` in place. Raises `Refused`, `Raised` or `Either`."""
    interpreter = _Interpreter({program.state: state, **dict(zip(routine.parameters, arguments, strict=True))})
    interpreter.block(routine.body)
    return interpreter.value(routine.result)


class _Interpreter:
    def __init__(self, values):
        self.values, self.gathers, self.jumbled = values, [], set()

    def value(self, expr):
        if type(expr) is Const:
            return expr.value
        if type(expr) is Var:  # One that only the other side of an `If` binds has any value.
            return self.values[expr] if expr in self.values else arbitrary(expr.type)
        return _OPERATIONS[expr.kind](expr, *map(self.value, expr.args))

    def block(self, block):
        for statement in block:
            _STATEMENTS[type(statement)](self, statement)

    def let(self, statement):
        value = self.value(statement.value)
        self.values[statement.var] = unshared(value) if statement.var.type.parts else value

    def branch(self, statement):
        self.block(statement.then if self.value(statement.condition) else statement.otherwise)

    def require(self, statement):
        if not self.value(statement.condition):
            raise Refused

    def check(self, statement):
        if not self.value(statement.condition):
            raise Raised(statement.error)

    def loop(self, statement):
        items = list(self.value(statement.source))
        if isinstance(statement.source.type, t.Seq) and statement.source not in self.jumbled:
            for item in items if any(map(_keeps_order, walk(statement.body))) else reversed(items):
                self.values[statement.var] = item
                self.block(statement.body)
            return
        self.jumbled.update(gather.var for gather, _ in self.gathers[-1:] if gather.fold is Fold.SEQ)
        endings = {}
        for item in reversed(items):
            self.values[statement.var] = item
            try:
                self.block(statement.body)
            except (Refused, Raised, _Found) as ending:
                endings[type(ending)] = ending
        if endings:
            raise Either if len(endings) > 1 else endings.popitem()[1]

    def gather(self, statement):
        values = []
        self.gathers.append((statement, values))
        try:
            self.block(statement.body)
            result = statement.fold is not Fold.ANY and _FOLDS[statement.fold](statement.var.type, values)
        except _Found:
            result = True
        finally:
            self.gathers.pop()
        self.values[statement.var] = result

    def give(self, statement):
        (gather, values), value = self.gathers[-1], self.value(statement.value)
        if gather.fold is Fold.ANY and value:
            raise _Found
        values.append(unshared(value))

    def write(self, statement):
        change, place, value = statement.change, statement.place, unshared(self.value(statement.value))
        if change not in (Change.ASSIGN, Change.INCREASE):
            return _change(self.value(place), change, value)
        if type(place) is Var:
            holder, key = self.values, place
        elif place.kind is Kind.AS:
            return self.write(statement._replace(place=place.args[0]))
        elif place.kind is Kind.GET:
            holder, key = vars(self.value(place.args[0])), place.args[0].type.names[place.detail]
        else:
            holder, key = map(self.value, place.args)
        holder[key] = value if change is Change.ASSIGN else holder[key] + value


def _keeps_order(statement):
    is_push = isinstance(statement, Write) and statement.change in (Change.PUSH, Change.PUSH_LEFT)
    return is_push or isinstance(statement, Yield | Require)


def _change(container, change, value):
    match change:
        case Change.INSERT:
            container.add(value)
        case Change.REMOVE:
            container.pop(value, None) if isinstance(container, dict) else container.discard(value)
        case Change.PUSH | Change.PUSH_LEFT:
            container.insert(len(container) if change is Change.PUSH else 0, value)
        case _ if container:
            del container[-1 if change is Change.POP else 0]


_STATEMENTS = {
    Let: _Interpreter.let,
    If: _Interpreter.branch,
    Require: _Interpreter.require,
    Check: _Interpreter.check,
    For: _Interpreter.loop,
    Gather: _Interpreter.gather,
    Yield: _Interpreter.give,
    Write: _Interpreter.write,
    Mark: lambda interpreter, statement: None,
}

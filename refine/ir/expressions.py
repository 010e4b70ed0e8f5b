"""Expressions are pure and total: where Python would raise, a `Check` comes first and the value does not matter.

Their types carry no ranges. A *place* is a chain of `GET`, `ITEM` and `AS` from a mutable variable.
"""

import operator
from collections.abc import Callable, Iterator
from enum import Enum, auto
from itertools import count
from typing import Any

from geeg.spec.language import types as t

serial = count().__next__


class Kind(Enum):
    NOT = auto()
    AND = auto()
    OR = auto()
    IF = auto()
    EQUAL = auto()  # Python's ==, on two values of one type
    LESS = auto()  # on integers, or on an ordered sort
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()  # Python's //
    MODULO = auto()  # Python's %
    MAKE = auto()  # a record from its fields
    GET = auto()  # the field whose index is `detail`
    INJECT = auto()  # a variant as a value of its union
    IS = auto()  # whether a union holds the variant `detail`
    AS = auto()  # that variant
    DEFAULT = auto()  # an empty container; for other types, some fixed value
    LITERAL = auto()  # a set or a sequence of the arguments
    CAST = auto()  # the same contents in another class of container
    EVERY = auto()  # the set of all values of a finite type
    RANGE = auto()  # the sequence of integers from the first argument up to the second
    HAS = auto()  # whether a set has an item, or a map a key
    ITEM = auto()  # a map's value, or a sequence's item; a negative index counts from the end
    SIZE = auto()
    MAJORITY = auto()  # whether a set has more than half of its sort
    JOIN = auto()  # one sequence after another
    SLICE = auto()  # sequence[start:stop], where the stop may be left out
    REVERSED = auto()
    PAIRS = auto()  # every (earlier, later) pair of a sequence's items
    AFTER = auto()  # Cycle.after
    BETWEEN = auto()  # Cycle.between
    APPLY = auto()  # the opaque function `detail`


class Expr:
    __slots__ = ("type", "volatile")
    type: t.Type
    volatile: bool
    """Whether it reads a mutable variable, so that its value depends on when it is evaluated."""


class Const(Expr):
    """A boolean, integer, None, string or enum member."""

    __slots__ = ("value",)

    def __init__(self, kind: t.Type, value: Any) -> None:
        self.type, self.value, self.volatile = kind, value, False

    def __repr__(self) -> str:
        return repr(self.value)


class Var(Expr):
    """A variable. Each is bound in one place, and is told from others by identity, never by name."""

    __slots__ = ("born", "definition", "name")

    def __init__(self, kind: t.Type, name: str = "v", *, mutable: bool = False, definition: Expr | None = None) -> None:
        self.type, self.name, self.volatile, self.definition, self.born = kind, name, mutable, definition, serial()

    def __repr__(self) -> str:
        return f"{self.name}#{self.born}"


class Op(Expr):
    __slots__ = ("args", "detail", "kind")

    def __init__(self, kind: Kind, result: t.Type, *args: Expr, detail: Any = None) -> None:
        self.kind, self.type, self.args, self.detail = kind, result, args, detail
        self.volatile = any(arg.volatile for arg in args)

    def __repr__(self) -> str:
        return f"{self.kind.name}({', '.join(map(repr, (*self.args, self.detail)[: len(self.args) + 1]))})"


TRUE, FALSE, NONE = Const(t.BOOL, True), Const(t.BOOL, False), Const(t.NONE, None)


def boolean(value: bool) -> Const:
    return TRUE if value else FALSE


def integer(value: int) -> Const:
    return Const(t.INT, int(value))


def is_op(expr: object, kind: Kind) -> bool:
    return isinstance(expr, Op) and expr.kind is kind


def negation(a: Expr) -> Expr:
    if isinstance(a, Const):
        return boolean(not a.value)
    return a.args[0] if isinstance(a, Op) and a.kind is Kind.NOT else Op(Kind.NOT, t.BOOL, a)


def _connective(kind: Kind, unit: Const, args: tuple[Expr, ...]) -> Expr:
    kept = [arg for arg in args if arg is not unit]
    if any(isinstance(arg, Const) for arg in kept):
        return negation(unit)
    return Op(kind, t.BOOL, *kept) if len(kept) > 1 else kept[0] if kept else unit


def conjunction(*args: Expr) -> Expr:
    return _connective(Kind.AND, TRUE, args)


def disjunction(*args: Expr) -> Expr:
    return _connective(Kind.OR, FALSE, args)


def choice(condition: Expr, a: Expr, b: Expr) -> Expr:
    if isinstance(condition, Const):
        return a if condition.value else b
    if same(a, b):
        return a
    if a.type is t.BOOL and isinstance(a, Const):
        return disjunction(condition, b) if a.value else conjunction(negation(condition), b)
    if a.type is t.BOOL and isinstance(b, Const):
        return disjunction(negation(condition), a) if b.value else conjunction(condition, a)
    return Op(Kind.IF, a.type, condition, a, b)


_FOLDS: dict[Kind, Callable[[Any, Any], Any]] = {
    Kind.ADD: operator.add,
    Kind.SUBTRACT: operator.sub,
    Kind.MULTIPLY: operator.mul,
    Kind.DIVIDE: operator.floordiv,
    Kind.MODULO: operator.mod,
}


def arithmetic(kind: Kind, a: Expr, b: Expr) -> Expr:
    if isinstance(a, Const) and isinstance(b, Const):
        return integer(_FOLDS[kind](a.value, b.value))
    return Op(kind, t.INT, a, b)


def less(a: Expr, b: Expr) -> Expr:
    both = isinstance(a, Const) and isinstance(b, Const)
    return boolean(a.value < b.value) if both else Op(Kind.LESS, t.BOOL, a, b)  # type: ignore[attr-defined]


def equal(a: Expr, b: Expr) -> Expr:
    if a.type is t.NONE:
        return TRUE
    both = isinstance(a, Const) and isinstance(b, Const)
    return boolean(a.value == b.value) if both else Op(Kind.EQUAL, t.BOOL, a, b)  # type: ignore[attr-defined]


def get(record: Expr, index: int) -> Expr:
    if isinstance(record, Op) and record.kind is Kind.MAKE:
        return record.args[index]
    kind = record.type.parts[index]
    return NONE if kind is t.NONE else Op(Kind.GET, kind, record, detail=index)


def inject(value: Expr, union: t.Type) -> Expr:
    return value if value.type is union else Op(Kind.INJECT, union, value)


def is_variant(value: Expr, variant: t.Type) -> Expr:
    if isinstance(value, Op) and value.kind is Kind.INJECT:
        return boolean(value.args[0].type is variant)
    if isinstance(value.type, t.Union):
        return Op(Kind.IS, t.BOOL, value, detail=variant)
    return boolean(value.type is variant)


def as_variant(value: Expr, variant: t.Type) -> Expr:
    if value.type is variant:
        return value
    if isinstance(value, Op) and value.kind is Kind.INJECT and value.args[0].type is variant:
        return value.args[0]
    return NONE if variant is t.NONE else Op(Kind.AS, variant, value)


def default(kind: t.Type) -> Expr:
    return Op(Kind.DEFAULT, kind)


def has(container: Expr, key: Expr) -> Expr:
    return Op(Kind.HAS, t.BOOL, container, key)


def item(container: Expr, key: Expr) -> Expr:
    return Op(Kind.ITEM, container.type.parts[-1], container, key)


def size(container: Expr) -> Expr:
    return Op(Kind.SIZE, t.INT, container)


def resolved(expr: Expr) -> Expr:
    """What a name stands for, if that does not depend on when it is evaluated."""
    while isinstance(expr, Var) and expr.definition is not None and not expr.definition.volatile:
        expr = expr.definition
    return expr


def same(a: Expr, b: Expr) -> bool:
    """Whether two expressions are certain to have one value, when evaluated at the same moment."""
    a, b = resolved(a), resolved(b)
    if isinstance(a, Op) and isinstance(b, Op) and a is not b:
        alike = (a.kind, a.type, a.detail, len(a.args)) == (b.kind, b.type, b.detail, len(b.args))
        return alike and all(map(same, a.args, b.args))
    return a is b or (isinstance(a, Const) and isinstance(b, Const) and (a.type, a.value) == (b.type, b.value))


def subexpressions(expr: Expr) -> Iterator[Expr]:
    yield expr
    if isinstance(expr, Op):
        for arg in expr.args:
            yield from subexpressions(arg)

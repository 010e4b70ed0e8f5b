"""Folds the constant tables out of an action, which leaves one plain rule for each call that can ever be enabled.

It works for an action that only compares integers of the state with constants, and adds constants to them.
"""

from collections.abc import Iterable, Sequence
from itertools import product
from math import inf, prod
from typing import Any, NamedTuple, TypeAlias

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var
from geeg.refine.ir.statements import (
    Block,
    Change,
    Check,
    Fold,
    For,
    Gather,
    If,
    Let,
    Require,
    Statement,
    Write,
    Yield,
    operands,
    walk,
)
from geeg.spec.language import types as t
from geeg.spec.language.primitives import every

_MOST_CALLS = 1_000_000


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


def rules_of(body: Block, state: Var, parameters: Sequence[Var], domains: Sequence[t.Type]) -> Rules | None:
    """None if the action has no constant dict, or does more than rules can say."""
    if not any(isinstance(each, Let) and isinstance(each.var.type, t.Map) and _is_new(each.value) for each in body):
        return None
    try:
        folder = _Folder(state)
        rest = folder.without_tables(body)
        choices = [folder.choices(var, domain, rest) for var, domain in zip(parameters, domains, strict=True)]
        if prod(map(len, choices)) > _MOST_CALLS:
            return None
        rules = [folder.rule(rest, dict(zip(parameters, call, strict=True))) for call in product(*choices)]
    except _Unknown:
        return None
    return Rules([rule for rule in rules if rule], list(folder.counts))


def _is_new(expr: Expr) -> bool:
    return e.is_op(expr, Kind.DEFAULT)


class _Unknown(Exception):
    """Constants and rules cannot say what this is."""


class _Refused(Exception):
    """No state enables this call."""


class _Part(NamedTuple):
    """A machine or a dict within the state."""

    fields: tuple[int, ...]


class _Sum(NamedTuple):
    """What a count was before the step, and so much more."""

    of: Count
    more: int


class _Test(NamedTuple):
    """That all these limits are kept, or else that they are not."""

    limits: tuple[Limit, ...]
    kept: bool = True


class _There(NamedTuple):
    """That the state has a count. Only a `Check` may ask that."""


_Value: TypeAlias = Any
_OPEN = (_Part, _Sum, _Test, _There)


def _known(value: _Value) -> Any:
    if type(value) in _OPEN:
        raise _Unknown
    return value


def _negated(value: _Value) -> _Value:
    return _Test(value.limits, not value.kept) if type(value) is _Test else not _known(value)


def _limits(test: _Test) -> tuple[Limit, ...]:
    if test.kept:
        return test.limits
    match test.limits:
        case [Limit(count, low, high)] if low == -inf or high == inf:
            return (Limit(count, high + 1, inf) if low == -inf else Limit(count, -inf, low - 1),)
    raise _Unknown


def _all(values: Iterable[_Value]) -> _Value:
    limits: list[Limit] = []
    for value in values:
        if type(value) is _Test:
            limits += _limits(value)
        elif not _known(value):
            return False
    return _Test(tuple(limits)) if limits else True


def _any(values: Iterable[_Value]) -> _Value:
    return _negated(_all(map(_negated, values)))


def _less(a: _Value, b: _Value) -> _Value:
    if type(a) is _Sum:
        return _Test((Limit(a.of, -inf, _known(b) - a.more - 1),))
    return _Test((Limit(b.of, _known(a) - b.more + 1, inf),)) if type(b) is _Sum else _known(a) < _known(b)


def _equal(a: _Value, b: _Value) -> _Value:
    a, b = (b, a) if type(b) is _Sum else (a, b)
    if type(a) is _Sum:
        return _Test((Limit(a.of, _known(b) - a.more, b - a.more),))
    if isinstance(a, dict | list | tuple):  # A set is a dict here, and a record a tuple.
        raise _Unknown
    return _known(a) == _known(b)


def _plus(a: _Value, b: _Value) -> _Value:
    a, b = (b, a) if type(b) is _Sum else (a, b)
    return _Sum(a.of, a.more + _known(b)) if type(a) is _Sum else _known(a) + _known(b)


_PLAIN: dict[Kind, Any] = {
    Kind.NOT: _negated,
    Kind.AND: lambda *values: _all(values),
    Kind.OR: lambda *values: _any(values),
    Kind.IF: lambda condition, a, b: a if _known(condition) else b,
    Kind.LESS: _less,
    Kind.EQUAL: _equal,
    Kind.ADD: _plus,
    Kind.SUBTRACT: lambda a, b: _plus(a, -_known(b)),
    Kind.MULTIPLY: lambda a, b: _known(a) * _known(b),
    Kind.MAKE: lambda *values: tuple(map(_known, values)),
}


class _Folder:
    """Runs statements on constants, and on sums of a count and a constant."""

    def __init__(self, state: Var) -> None:
        self.counts: dict[Count, None] = {}
        self._state = state
        self._values: dict[Var, _Value] = {}
        self._limits: list[Limit] = []
        self._changes: dict[Count, int] = {}
        self._yielded: list[list[_Value]] = []

    def without_tables(self, body: Block) -> Block:
        """Runs the statements that are the same for every call, and gives the others."""
        rest: Block = []
        used: set[Expr] = set()
        for statement in body:
            try:
                self._build(statement, used)
            except _Unknown:
                rest.append(statement)
                used.update(
                    x for each in walk([statement]) for operand in operands(each) for x in e.subexpressions(operand)
                )
        return rest

    def _build(self, statement: Statement, used: set[Expr]) -> None:
        match statement:
            case Let(var, value):
                self._values[var] = self._copy(value)
            case Write(Change.ASSIGN, Op(kind=Kind.ITEM, args=(Var(type=t.Map()) as table, key)), value):
                if table in used or key.type.parts:
                    raise _Unknown
                self._value(table)[self._value(key)] = self._copy(value)
            case _:
                raise _Unknown

    def _copy(self, expr: Expr) -> Any:
        value = self._value(expr)
        return value.copy() if type(value) is dict else value

    def choices(self, parameter: Var, domain: t.Type, rest: Block) -> Sequence[Any]:
        """The keys of the table in which a first guard looks it up, or else all the values of a short type."""
        definitions = {each.var: each.value for each in rest if isinstance(each, Let)}
        for statement in rest:
            if isinstance(statement, Require):
                match definitions.get(statement.condition, statement.condition):  # type: ignore[call-overload]
                    case Op(kind=Kind.HAS, args=(table, key)) if key is parameter and not (
                        domain.parts or t.has_range(domain)
                    ):
                        return list(self._value(table))
            elif not isinstance(statement, Let) or any(
                e.is_op(each, Kind.APPLY) for each in e.subexpressions(statement.value)
            ):
                break
        match domain:
            case t.Int(low=int(low), high=int(high)) if high - low < _MOST_CALLS:
                return range(low, high + 1)
        if isinstance(domain, t.Enumeration) or domain is t.BOOL:
            return list(every(domain))
        raise _Unknown

    def rule(self, body: Block, arguments: dict[Var, Any]) -> Rule | None:
        outer = self._values
        self._values, self._limits, self._changes = _Scope(outer, arguments), [], {}
        self._values[self._state], self._yielded = _Part(()), []
        try:
            self._run(body)
        except _Refused:
            return None
        finally:
            self._values = outer
        changes = {count: more for count, more in self._changes.items() if more}
        return Rule(tuple(arguments.values()), tuple(self._limits), changes)

    def _run(self, block: Block) -> None:
        for statement in block:
            if type(statement) is Let:
                value = self._values[statement.var] = self._value(statement.value)
                if type(value) is _Part:  # It would be a copy.
                    raise _Unknown
            elif type(statement) is Check:
                if (holds := self._value(statement.condition)) is not True and type(holds) is not _There:
                    raise _Unknown
            elif type(statement) is Yield:
                self._yielded[-1].append(self._value(statement.value))
            elif type(statement) is Write:
                self._write(statement)
            else:
                self._control(statement)

    def _control(self, statement: Statement) -> None:
        match statement:
            case For(var, source, body):
                for item in _known(self._value(source)):
                    self._values[var] = item
                    self._run(body)
            case Require(condition) if not self._yielded:
                if (test := _all([self._value(condition)])) is False:
                    raise _Refused
                self._limits += () if test is True else test.limits
            case Gather(var, Fold.ANY, body):
                self._yielded.append([])
                self._run(body)
                self._values[var] = _any(self._yielded.pop())
            case If(condition, then, otherwise):
                if type(holds := self._value(condition)) is not _Test:
                    self._run(then if _known(holds) else otherwise)
                elif all(isinstance(each, Let | Check) for each in (*then, *otherwise)):  # As in `a and b`.
                    self._run([*then, *otherwise])
                else:
                    raise _Unknown
            case _:
                raise _Unknown

    def _write(self, write: Write) -> None:
        old, new = self._value(write.place), self._value(write.value)
        new = _plus(old, new) if write.change is Change.INCREASE else new
        is_sum = write.change in (Change.ASSIGN, Change.INCREASE) and type(old) is type(new) is _Sum
        if not is_sum or old.of != new.of or not _is_within(write.place, self._state):
            raise _Unknown
        self._changes[new.of] = new.more

    def _value(self, expr: Expr) -> _Value:
        if type(expr) is Const:
            return expr.value
        if not isinstance(expr, Op):
            try:
                return self._values[expr]  # type: ignore[index]
            except KeyError:
                raise _Unknown from None
        kind, values = expr.kind, [self._value(arg) for arg in expr.args]
        if values and type(values[0]) is _Part:
            return self._of_state(expr, *values)
        if kind is Kind.ITEM:
            try:
                return _known(values[0])[_known(values[1])]
            except LookupError:
                raise _Unknown from None
        if kind in _PLAIN:
            return _PLAIN[kind](*values)
        return _of_constants(expr, list(map(_known, values)))

    def _of_state(self, op: Op, part: _Part, *key: _Value) -> _Value:
        if op.kind is Kind.GET and isinstance(op.args[0].type, t.Object):
            if op.type is not t.INT:
                return _Part((*part.fields, op.detail))
            count = Count((*part.fields, op.detail))
        elif op.kind in (Kind.HAS, Kind.ITEM) and op.args[0].type.cls is dict and op.args[0].type.parts[1] is t.INT:
            if op.args[1].type.parts:
                raise _Unknown
            count = Count(part.fields, (_known(key[0]),))
        else:
            raise _Unknown
        self.counts[count] = None
        return _There() if op.kind is Kind.HAS else _Sum(count, self._changes.get(count, 0))


class _Scope(dict[Var, _Value]):
    """One call's variables, and behind them the tables."""

    def __init__(self, outer: dict[Var, _Value], own: dict[Var, _Value]) -> None:
        super().__init__(own)
        self._outer = outer

    def __missing__(self, var: Var) -> _Value:
        return self._outer[var]


def _is_within(place: Expr, root: Var) -> bool:
    while isinstance(place, Op):
        place = place.args[0]
    return place is root


def _of_constants(op: Op, values: list[Any]) -> Any:
    is_keyed = isinstance(op.type, t.Set | t.Map)
    match op.kind:
        case Kind.DEFAULT if is_keyed or isinstance(op.type, t.Seq):
            return {} if is_keyed else ()
        case Kind.LITERAL if not (is_keyed and op.type.parts[0].parts):
            return dict.fromkeys(values) if is_keyed else tuple(values)
        case Kind.HAS:
            return values[1] in values[0]
        case Kind.GET:
            return values[0][op.detail]
        case Kind.SIZE:
            return len(values[0])
    raise _Unknown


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

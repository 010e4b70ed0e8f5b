"""Folds the constant tables out of an action, which leaves one rule for each call that can ever be enabled."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import product
from math import inf, prod
from typing import Any, NamedTuple, TypeAlias

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Const, Expr, Kind, Op, Var
from geeg.refine.ir.rules import Count, Limit, Rule, Rules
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
        return Rules(list(folder.rules(rest, parameters, product(*choices))), list(folder.counts.values()))
    except _Unknown:
        return None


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
_Step: TypeAlias = Callable[[], _Value]
_OPEN, _THERE = {_Part, _Sum, _Test, _There}, _There()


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
    """Runs statements on constants, and on sums of a count and a constant. Each is first made into a closure."""

    def __init__(self, state: Var) -> None:
        self.counts: dict[tuple[Any, ...], Count] = {}
        self._state = state
        self._values = _Values()
        self._limits: list[Limit] = []
        self._changes: dict[Count, int] = {}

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
        if isinstance(statement, Let):
            self._values[statement.var] = self._copy(statement.value)
        elif isinstance(statement, Write) and statement.change is Change.ASSIGN and e.is_op(statement.place, Kind.ITEM):
            table, key = statement.place.args  # type: ignore[attr-defined]
            if not isinstance(table.type, t.Map) or table in used or key.type.parts:
                raise _Unknown
            self._values[table][self._copy(key)] = self._copy(statement.value)
        else:
            raise _Unknown

    def _copy(self, expr: Expr) -> Any:
        if isinstance(expr, Const):
            return expr.value
        value = self._evaluator(expr)() if isinstance(expr, Op) else self._values[expr]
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
                        return list(self._evaluator(table)())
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

    def rules(self, body: Block, parameters: Sequence[Var], calls: Iterable[tuple[Any, ...]]) -> Iterator[Rule]:
        steps, self._values[self._state] = self._steps(body, None), _Part(())
        for arguments in calls:
            self._values.update(zip(parameters, arguments, strict=True))
            self._limits, self._changes = [], {}
            try:
                for step in steps:
                    step()
            except _Refused:
                continue
            yield Rule(arguments, tuple(self._limits), {count: more for count, more in self._changes.items() if more})

    def _steps(self, block: Block, yielded: list[_Value] | None) -> list[_Step]:
        return [self._step(statement, yielded) for statement in block]

    def _step(self, statement: Statement, yielded: list[_Value] | None) -> _Step:
        """`yielded` is what the `Gather` around it has so far."""
        given = [self._evaluator(expr) for expr in operands(statement)]
        match statement:
            case Let(var) if not isinstance(var.type, t.Object):
                return partial(self._let, var, *given)
            case Check():
                return partial(_check, *given)
            case Require() if yielded is None:
                return partial(self._require, *given)
            case Yield() | If(_, [Yield(e.TRUE)], []) if yielded is not None:
                return lambda: yielded.append(given[0]())
            case Write(Change.ASSIGN | Change.INCREASE as change, place) if _is_within(place, self._state):
                return partial(self._write, change, *given)
            case For(var, _, body):
                return partial(self._loop, var, self._steps(body, yielded), *given)
            case Gather(var, Fold.ANY, body):
                inner: list[_Value] = []
                return partial(self._gather, var, self._steps(body, inner), inner)
            case If(_, then, otherwise):
                is_pure = all(isinstance(each, Let | Check) for each in (*then, *otherwise))
                return partial(_branch, self._steps(then, yielded), self._steps(otherwise, yielded), is_pure, *given)
        raise _Unknown

    def _let(self, var: Var, evaluate: _Step) -> None:
        value = self._values[var] = evaluate()
        if type(value) is _Part:  # It would be a copy.
            raise _Unknown

    def _require(self, condition: _Step) -> None:
        if (test := _all([condition()])) is False:
            raise _Refused
        self._limits += () if test is True else test.limits

    def _write(self, change: Change, place: _Step, value: _Step) -> None:
        old = place()
        new = _plus(old, value()) if change is Change.INCREASE else value()
        if not type(old) is type(new) is _Sum or old.of != new.of:
            raise _Unknown
        self._changes[new.of] = new.more

    def _loop(self, var: Var, steps: list[_Step], source: _Step) -> None:
        for item in _known(source()):
            self._values[var] = item
            for step in steps:
                step()

    def _gather(self, var: Var, steps: list[_Step], yielded: list[_Value]) -> None:
        yielded.clear()
        for step in steps:
            step()
        self._values[var] = _any(yielded)

    def _evaluator(self, expr: Expr) -> _Step:
        if isinstance(expr, Const):
            return lambda: expr.value
        if not isinstance(expr, Op):
            return partial(self._values.__getitem__, expr)
        operation = _PLAIN.get(expr.kind) or partial(self._apply, expr)
        match list(map(self._evaluator, expr.args)):
            case arguments if all(isinstance(arg, Const) for arg in expr.args):  # It may be a long literal.
                return cache(lambda: operation(*[argument() for argument in arguments]))
            case [a, b]:
                return lambda: operation(a(), b())
            case arguments:
                return lambda: operation(*[argument() for argument in arguments])

    def _apply(self, op: Op, whole: _Value = None, key: _Value = None, *more: _Value) -> _Value:
        if type(whole) is _Part:
            return self._of_state(op, whole.fields, key)
        if op.kind is not Kind.ITEM:
            return _of_constants(op, list(map(_known, (whole, key, *more)[: len(op.args)])))
        try:
            return _known(whole)[_known(key)]
        except LookupError:
            raise _Unknown from None

    def _of_state(self, op: Op, fields: tuple[int, ...], key: _Value) -> _Value:
        whole, kind = op.args[0].type, op.kind
        if kind is Kind.GET and type(whole) is t.Object:
            if op.type is not t.INT:
                return _Part((*fields, op.detail))
            path: tuple[Any, ...] = (*fields, op.detail), ()
        elif kind in (Kind.HAS, Kind.ITEM) and _is_of_counts(whole):
            path = fields, (_known(key),)
        else:
            raise _Unknown
        count = self.counts.get(path) or self.counts.setdefault(path, Count(*path))
        return _THERE if kind is Kind.HAS else _Sum(count, self._changes.get(count, 0))


class _Values(dict[Expr, _Value]):
    def __missing__(self, var: Expr) -> _Value:
        raise _Unknown


def _check(condition: _Step) -> None:
    if (holds := condition()) is not True and holds is not _THERE:
        raise _Unknown


def _branch(then: list[_Step], otherwise: list[_Step], is_pure: bool, condition: _Step) -> None:
    """If the state decides, both sides run, provided that they only work out values, as in `a and b`."""
    holds = condition()
    for step in then + otherwise if is_pure and type(holds) is _Test else then if _known(holds) else otherwise:
        step()


@cache
def _is_of_counts(kind: t.Type) -> bool:
    return kind.cls is dict and kind.parts[1] is t.INT and not kind.parts[0].parts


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

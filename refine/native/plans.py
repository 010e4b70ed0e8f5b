"""Turns a routine with parameters into loops, so that few of the calls that a guard refuses are ever tried.

Each loop opens as late as it can, after the guards that do not need its parameter. Statements keep their order.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Expr, Kind, Op, Var
from geeg.refine.ir.places import links
from geeg.refine.ir.statements import Block, Check, For, Gather, If, Let, Require, Statement, Write, operands, walk


class Choose(NamedTuple):
    """The rest runs for each value of a parameter.

    If it has a `source`, then the rest does nothing unless that set or map has `pattern`. The pattern is built of
    `drawn`, which include the parameter, and of values that are known by now. They then need no loops of their own.
    """

    var: Var
    source: Expr | None = None
    pattern: Expr | None = None
    drawn: tuple[Var, ...] = ()


Plan: TypeAlias = list[Statement | Choose]


def plan(block: Block, parameters: Sequence[Var], given: Sequence[Var]) -> Plan:
    """`Require` then moves on to the next values of the parameters. `given` are the variables that have values."""
    steps: Plan = []
    block, waiting = _unfolded(block) if parameters else list(block), list(parameters)
    known = set(given)
    while waiting and block:
        statement = block[0]
        uses = set(_expressions([statement]))
        for var in [var for var in waiting if var in uses or _lasts(statement)]:
            waiting.remove(var)
            steps.append(_choice(var, [var, *waiting], known, block))
            known.add(var)
        known.update(each.var for each in walk([statement]) if isinstance(each, Let | Gather))
        steps.append(block.pop(0))
    return [*steps, *block, *map(Choose, waiting)]


def _lasts(statement: Statement) -> bool:
    """Whether it changes anything, or makes something that can change. Then each call needs a run of its own."""
    return not isinstance(statement, Gather) and any(
        isinstance(each, Write) or (isinstance(each, Let) and each.var.volatile) for each in walk([statement])
    )


def _unfolded(block: Block) -> Block:
    """Where a guard needs an `If` before it to go one way, that becomes a guard of its own."""
    block, place = list(block), 0
    while place < len(block):
        first, rest = block[place], block[place + 1 :]
        if isinstance(first, If) and not first.condition.volatile:
            for truth, taken, other in ((True, first.then, first.otherwise), (False, first.otherwise, first.then)):
                wanted, is_refused = _meaning(first.condition, truth), _meaning(e.FALSE)
                needs = _needs([*other, *rest], (_meaning(first.condition, not truth),))
                if wanted in needs or is_refused in needs:
                    block[place : place + 1] = [
                        Require(first.condition if truth else e.negation(first.condition), None),
                        *taken,
                    ]
                    break
        place += 1
    return block


_Literal: TypeAlias = tuple[Expr, bool]


def _meaning(expr: Expr, truth: bool = True) -> _Literal:
    expr = e.resolved(expr)
    return _meaning(expr.args[0], not truth) if isinstance(expr, Op) and expr.kind is Kind.NOT else (expr, truth)


def _conjuncts(expr: Expr, truth: bool = True) -> list[_Literal]:
    expr, truth = _meaning(expr, truth)
    if isinstance(expr, Op) and expr.kind is (Kind.AND if truth else Kind.OR):
        return [(expr, truth), *(each for arg in expr.args for each in _conjuncts(arg, truth))]
    return [(expr, truth)]


def _needs(block: Block, given: Sequence[_Literal] = ()) -> list[_Literal]:
    """What the guards require before anything can raise or change."""
    needs = []
    for statement in block:
        ways: Block = [statement]
        if isinstance(statement, Require):
            needs += _conjuncts(statement.condition)
        elif isinstance(statement, If):
            if any((expr, not truth) in given for expr, truth in _conjuncts(statement.condition)):
                ways = statement.otherwise
            elif any((expr, not truth) in given for expr, truth in _conjuncts(statement.condition, False)):
                ways = statement.then
        if any(isinstance(each, Check | Write) for each in walk(ways)) or any(map(_is_call, _expressions(ways))):
            break
    return needs


def _is_call(expr: Expr) -> bool:
    return e.is_op(expr, Kind.APPLY)


def _choice(var: Var, waiting: list[Var], known: set[Var], block: Block) -> Choose:
    ahead = {each.var: each.value for each in block if isinstance(each, Let) and not each.var.volatile}

    def expanded(expr: Expr) -> Expr:
        if isinstance(expr, Op):
            return Op(expr.kind, expr.type, *map(expanded, expr.args), detail=expr.detail)
        is_ahead = isinstance(expr, Var) and expr in ahead and not _is_call(ahead[expr])
        return expanded(ahead[expr]) if is_ahead else expr  # type: ignore[index]

    def is_known(expr: Expr, besides: Sequence[Var] = ()) -> bool:
        names = (each for each in e.subexpressions(expr) if isinstance(each, Var))
        return all(name in known or name in besides for name in names)

    for condition, truth in _needs(block):
        test = expanded(condition)
        if truth and isinstance(test, Op) and test.kind is Kind.HAS and is_known(test.args[0]):
            drawn = tuple(dict.fromkeys(leaf for leaf in leaves(test.args[1]) if leaf in waiting))
            if var in drawn and is_known(test.args[1], drawn):
                return Choose(var, test.args[0], test.args[1], drawn)
    return Choose(var)


def leaves(pattern: Expr) -> Iterator[Expr]:
    if isinstance(pattern, Op) and pattern.kind in (Kind.MAKE, Kind.INJECT):
        for arg in pattern.args:
            yield from leaves(arg)
    else:
        yield pattern


def _expressions(block: Block) -> Iterator[Expr]:
    expressions = (expr for statement in walk(block) for expr in operands(statement))
    return (each for expr in expressions for each in e.subexpressions(expr))


def root_of(place: Expr) -> Expr:
    chain = links(place)
    return chain[0].args[0] if chain else place


def written(block: Block) -> set[Expr]:
    return {root_of(each.place) for each in walk(block) if isinstance(each, Write)}


def escaping(block: Block) -> set[Var]:
    """The variables that are used after the `If` that binds them."""
    found: set[Var] = set()
    closed: set[Var] = set()

    def visit(statements: Block) -> None:
        for statement in statements:
            found.update(each for expr in operands(statement) for each in e.subexpressions(expr) if each in closed)
            if isinstance(statement, If):
                for side in (statement.then, statement.otherwise):
                    visit(side)
                    closed.update(each.var for each in side if isinstance(each, Let | Gather))
            elif isinstance(statement, For | Gather):
                visit(statement.body)

    visit(block)
    return found

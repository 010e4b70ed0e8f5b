"""Asserts what back ends rely on: every operand has the right type, and every variable is bound once, before use."""

from geeg.refine.ir.expressions import Kind, Op, Var
from geeg.refine.ir.places import path_of
from geeg.refine.ir.statements import Change, Fold, For, Gather, If, Let, Mark, Write, Yield, operands
from geeg.spec.language import types as t

_ARITHMETIC = (Kind.ADD, Kind.SUBTRACT, Kind.MULTIPLY, Kind.DIVIDE, Kind.MODULO)


def check_program(program):
    for routine in program.routines():
        scope = {program.state, *routine.parameters}
        _block(routine.body, scope, set(scope), None)
        _expression(routine.result, scope)


def _block(block, scope, bound, gather):
    for statement in block:
        for expr in operands(statement):
            _expression(expr, scope)
        if isinstance(statement, Let | For | Gather):
            assert statement.var not in bound, f"{statement.var} is bound twice"
            bound.add(statement.var)
        match statement:
            case Let(var, value):
                assert var.type is value.type, statement
                scope.add(var)
            case For(var, source, body):
                assert var.type is source.type.parts[0], statement
                _block(body, scope | {var}, bound, gather)
            case Gather(var, _, body):
                _block(body, set(scope), bound, statement)
                scope.add(var)
            case Yield(value):
                assert _yielded(gather) in (None, value.type), (gather.var.type, value.type)
            case Write(change, place, value, _):
                wanted = {
                    Change.ASSIGN: place.type,
                    Change.INCREASE: t.INT,
                    Change.POP: t.NONE,
                    Change.POP_LEFT: t.NONE,
                }
                assert path_of(place) and value.type is (wanted.get(change) or place.type.parts[0]), statement
            case Mark(name):
                assert "abstract." in name, name
            case _:
                assert statement.condition.type is t.BOOL, statement
                for side in (statement.then, statement.otherwise) if isinstance(statement, If) else ():
                    _block(side, scope, bound, gather)


def _yielded(gather):
    kind = gather.var.type
    if gather.fold in (Fold.ANY, Fold.SUM, Fold.MIN, Fold.MAX, Fold.ONLY):
        return kind
    return (
        None if gather.fold is Fold.DISTINCT else t.tuple_of(kind.parts) if gather.fold is Fold.MAP else kind.parts[0]
    )


def _expression(expr, scope):
    assert not isinstance(expr, Var) or expr in scope, f"{expr} is out of scope"
    if isinstance(expr, Op):
        for arg in expr.args:
            _expression(arg, scope)
        assert _fits(expr, tuple(arg.type for arg in expr.args)), (expr, [arg.type for arg in expr.args])


def _fits(op, given):
    result = op.type
    match op.kind:
        case Kind.NOT | Kind.AND | Kind.OR:
            return {result, *given} == {t.BOOL}
        case kind if kind in _ARITHMETIC:
            return {result, *given} == {t.INT}
        case Kind.IF:
            return given == (t.BOOL, result, result)
        case Kind.EQUAL | Kind.LESS:
            return given[0] is given[1]
        case Kind.MAKE:
            return given == result.parts
        case Kind.GET:
            return result is given[0].parts[op.detail]
        case Kind.INJECT:
            return given[0] in result.variants
        case Kind.IS | Kind.AS:
            return (op.detail or result) in given[0].variants
        case Kind.LITERAL:
            return set(given) <= {result.item}
        case Kind.CAST:
            return given[0].parts == result.parts
        case Kind.HAS | Kind.ITEM:
            return given[1] is (t.INT if isinstance(given[0], t.Seq) else given[0].parts[0])
        case Kind.JOIN | Kind.REVERSED:
            return set(given) == {result}
        case Kind.SLICE:
            return given[0] is result and set(given[1:]) == {t.INT}
    return True

"""Terms that a model's author wrote: helper methods, opaque functions, and the tests in its code that compute."""

import ast
import builtins
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import deepcopy
from types import FunctionType
from typing import Any

from geeg.refine.infer.lifting import lifted
from geeg.refine.infer.names import VARIABLES, Names, snake
from geeg.refine.infer.terms import Call
from geeg.refine.ir.expressions import Kind, Op, Var, is_op
from geeg.refine.ir.program import Program, Routine
from geeg.refine.lift.conversions import erased
from geeg.refine.lift.source import definition_of
from geeg.spec import language
from geeg.spec.language import ModelError
from geeg.spec.language import types as t
from geeg.spec.language.annotations import Bindings, bindings_of, function_annotations, type_of
from geeg.spec.language.declarations import is_standard, law_of, parameters_of
from geeg.spec.language.marks import Role, role_of
from geeg.spec.language.model import Parameter

_MOST_PARAMETERS = 4

_COMPUTING = {"all", "any", "len", "max", "min", "sum", "abs", "majority"}


def calls_of(program: Program, names: Names) -> dict[t.Type, list[Call]]:
    """By the type of their owner."""
    calls: dict[t.Type, list[Call]] = {}
    for kind in dict.fromkeys(t.within(program.state.type)):
        if isinstance(kind, t.Record) and kind.cls is not tuple:
            found = (call for member in _members(kind) for call in _calls_in(kind, *member, names))
            calls[kind] = list({call.text: call for call in found}.values())
    calls[program.state.type] += _function_calls(program, names)
    return calls


def _function_calls(program: Program, names: Names) -> Iterator[Call]:
    """Of the opaque functions, and of the plain ones that the machine's methods name."""
    for op in applications(program).values():
        if "." not in op.detail.__qualname__.rpartition("<locals>.")[2] and 0 < len(op.args) <= _MOST_PARAMETERS:
            text = f"{names.of(op.detail)}({_places(len(op.args))})"
            yield Call(text, op.detail.__name__, tuple(arg.type for arg in op.args), op.type, 2, is_opaque=True)
    machines = (kind for kind in t.within(program.state.type) if isinstance(kind, t.Object))
    methods = (member for kind in machines for _, member, _ in _members(kind) if isinstance(member, FunctionType))
    for function in dict.fromkeys(function for method in methods for function in _functions_in(method)):
        with suppress(ModelError):
            claim = law_of(function, {})
            kinds, result = tuple(erased(each.type) for each in claim.parameters), _result_of(function, {})
            is_pure = kinds and _is_usable(claim.parameters, result) and not any(map(t.is_mutable, kinds))
            if is_pure and not _applies(lifted(program.state, claim.function, claim.parameters)):
                yield Call(f"{names.of(function)}({_places(len(kinds))})", function.__name__, kinds, result, 0.8)


def _functions_in(method: FunctionType) -> Iterator[FunctionType]:
    for found in (method.__globals__.get(name) for name in method.__code__.co_names if not name.startswith("_")):
        if isinstance(found, FunctionType) and not role_of(found):
            is_library = found.__module__.startswith(language.__name__) or is_standard(found.__module__)
            yield from () if is_library else (found,)


def _result_of(function: FunctionType, bindings: Bindings) -> t.Type:
    return erased(type_of(function_annotations(function, bindings).get("return")))


def _is_usable(parameters: Sequence[Parameter], result: t.Type) -> bool:
    is_short = len(parameters) <= _MOST_PARAMETERS and not any(parameter.keyword for parameter in parameters)
    return is_short and result is not t.NONE and not any(isinstance(part, t.Foreign) for part in t.within(result))


def _applies(routine: Routine) -> bool:
    """Whether it calls an opaque function. On the solver's states, it would wrongly run the real one."""
    return any(is_op(expr, Kind.APPLY) for expr in routine.expressions())


def applications(program: Program) -> dict[Any, Op]:
    """One use of each opaque function."""
    return {e.detail: e for e in program.expressions() if isinstance(e, Op) and e.kind is Kind.APPLY}


def _places(count: int) -> str:
    return ", ".join(f"{{{place + 1}}}" for place in range(count))


def _members(kind: t.Record) -> Iterator[tuple[str, Any, Bindings]]:
    bindings, seen = bindings_of(kind.cls), set(kind.names)
    for owner in (owner for owner in kind.cls.__mro__ if not owner.__module__.startswith(language.__name__)):
        for name, member in list(vars(owner).items()):  # A class gains its model when an annotation names it.
            if name not in seen and not name.startswith("_"):
                seen.add(name)
                yield name, member, bindings.get(owner, {})


def _calls_in(kind: t.Record, name: str, member: Any, bindings: Bindings, names: Names) -> Iterator[Call]:
    function = member.fget if isinstance(member, property) else member
    if not isinstance(function, FunctionType) or role_of(function) in (Role.OPAQUE, Role.LAW, Role.REACHABLE):
        return
    with suppress(ModelError):
        parameters = parameters_of(function, bindings)
        kinds = {parameter.name: erased(parameter.type) for parameter in parameters}
        yield from _tests_in(function, kinds, names)
        if role_of(function) is None and _is_usable(parameters, result := _result_of(function, bindings)):
            if isinstance(kind, t.Object) and _applies(lifted(Var(kind, "self", mutable=True), function, parameters)):
                return
            text = f"{{0}}.{name}" + ("" if function is not member else f"({_places(len(parameters))})")
            yield Call(text, name, tuple(kinds.values()), result, 0.8)


def _tests_in(function: FunctionType, kinds: dict[str, t.Type], names: Names) -> Iterator[Call]:
    """Those that the other atoms could not say: with arithmetic, a count or a quantifier."""
    if role_of(function) in (Role.INVARIANT, Role.ASSUMPTION, Role.VIEW):
        return
    for node in ast.walk(definition_of(function)):
        is_test = isinstance(node, ast.Compare) or _called(node) in ("all", "any", "majority")
        if is_test and any(isinstance(part, ast.BinOp) or _called(part) in _COMPUTING for part in ast.walk(node)):
            with suppress(_Unfit):
                rewriter = _Rewriter(function, kinds, names, node)
                text = ast.unparse(rewriter.visit(deepcopy(node))).replace("{", "{{").replace("}", "}}")
                text = text.translate({ord(letter): f"{{{place}}}" for place, letter in enumerate(VARIABLES)})
                if len(rewriter.parameters) <= _MOST_PARAMETERS:
                    word = f"can_{snake(function.__name__)}"
                    text = f"({text})" if isinstance(node, ast.Compare) else text
                    yield Call(text, word, tuple(kinds[name] for name in rewriter.parameters), t.BOOL, 1.2)


def _called(node: ast.AST) -> str | None:
    return node.func.id if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) else None


class _Unfit(Exception):
    """An expression has a local variable, or calls what may write."""


class _Rewriter(ast.NodeTransformer):
    """Puts a letter for `self` and for each parameter, and spells globals as the machine's module would."""

    def __init__(self, function: FunctionType, kinds: dict[str, t.Type], names: Names, whole: ast.AST) -> None:
        self._function, self._kinds, self._names = function, kinds, names
        self._bound = {n.id for n in ast.walk(whole) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        self.parameters: list[str] = []

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.AST:
        raise _Unfit

    def visit_Call(self, node: ast.Call) -> ast.AST:
        if isinstance(node.func, ast.Attribute) and node.func.attr not in ("get", "keys", "values", "items", "count"):
            raise _Unfit
        return self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> ast.AST:
        name, code = node.id, self._function.__code__
        if name in self._bound:
            return node
        if name == code.co_varnames[0]:
            return ast.Name(VARIABLES[0])
        if name in self._kinds:
            self.parameters += [] if name in self.parameters else [name]
            return ast.Name(VARIABLES[1 + min(self.parameters.index(name), _MOST_PARAMETERS)])
        if name in (*code.co_varnames, *code.co_cellvars, *code.co_freevars):
            raise _Unfit
        value = self._function.__globals__.get(name, getattr(builtins, name, None))
        if type(value) is int:
            return node if self._names.adopt(name, value) else ast.Constant(value)
        if isinstance(value, type) or name in _COMPUTING:
            return ast.Name(self._names.of(value))
        raise _Unfit

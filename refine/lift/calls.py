"""Calls: functions are inlined, classes are built, and opaque functions stay as they are."""

import ast
import dataclasses
import dis
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from functools import cache, partial
from types import FunctionType, MethodType
from typing import Any, get_origin

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Expr, Kind, Op
from geeg.refine.ir.statements import Change, Write
from geeg.refine.lift import attributes, blocks, library, operators, terms
from geeg.refine.lift.builder import RESULT, RETURNED, Builder, Purpose
from geeg.refine.lift.conversions import coerced, erased
from geeg.refine.lift.memory import constant, path, read, record
from geeg.refine.lift.source import Definition, definition_of
from geeg.refine.lift.values import Callee, Frame, Keywords, Plain, Ref, Static, Stream, Value, holds_mutable, refs_in
from geeg.spec.language import deferred
from geeg.spec.language import types as t
from geeg.spec.language.annotations import flaw, function_annotations, type_of
from geeg.spec.language.declarations import is_standard, parameters_of
from geeg.spec.language.errors import ModelError, Span, span_of_class, span_of_function
from geeg.spec.language.marks import Role, role_of
from geeg.spec.language.node import Node, Port
from geeg.spec.language.sorts import Sort
from geeg.spec.language.state import ABSENT, State, model_of

_DEEPEST_RECURSION = 12
_STARRED = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS

ledgers: list[set[tuple[FunctionType, Purpose]]] = []
"""Each gains every function that is inlined, with what for."""


def call(b: Builder, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    result: Value = operators.split(b, callee, lambda one: _call(b, one, arguments, keywords))
    return result


def _call(b: Builder, callee: Value, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if isinstance(callee, Callee):
        return callee.call(arguments, keywords)
    if not isinstance(callee, Static):
        return call(b, attributes.attribute(b, callee, "__call__"), arguments, keywords)
    known = get_origin(callee.known) or callee.known
    if (model := library.model_for(known)) is not None:
        return library.apply(b, model, known.__name__, arguments, keywords)
    if isinstance(known, MethodType):
        return call(b, Static(known.__func__), [constant(b, known.__self__), *arguments], keywords)
    if isinstance(known, FunctionType):
        return (_opaque if role_of(known) is Role.OPAQUE else _inline)(b, known, arguments, keywords)
    if isinstance(known, type) and not is_standard(known.__module__):
        return _instance(b, known, arguments, keywords)
    name = getattr(known, "__name__", type(known).__name__)
    b.refuse(f"`{name}` is not in the language", "Wrap the call in an @opaque function, or write it out.")


def recipe(b: Builder, name: str, *arguments: Value) -> Value:
    """Call a part of Python's library that is written in the language."""
    return _inline(b, getattr(library.rare("recipes"), name), list(arguments), {})


def bound(b: Builder, signature: inspect.Signature, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Any:
    """The value of every parameter of a signature, by name."""
    try:
        given = signature.bind(*arguments, **keywords).arguments
    except TypeError as error:
        b.refuse(f"this call is wrong: {error}", "Match the function's parameters.")
    values: dict[str, Value] = {}
    for name, formal in signature.parameters.items():
        if formal.kind is formal.VAR_KEYWORD:
            values[name] = Keywords(given.get(name, {}))
        elif name in given or formal.kind is formal.VAR_POSITIONAL:
            values[name] = given.get(name, ())
        else:
            values[name] = formal.default.value if isinstance(formal.default, _Ready) else constant(b, formal.default)
    return values


@dataclasses.dataclass
class _Ready:
    """A default that was lifted where its function was defined."""

    value: Value


def _inline(b: Builder, function: FunctionType, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    code, name = function.__code__, function.__name__
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise ModelError(f"`{name}` is async", span_of_function(function), "A step is atomic: use a plain `def`.")
    if is_standard(function.__globals__.get("__name__", "")):
        b.refuse(f"`{name}` is not in the language", "Wrap the call in an @opaque function, or write it out.")
    if keywords or len(arguments) != code.co_argcount or code.co_kwonlyargcount or code.co_flags & _STARRED:
        values = bound(b, deferred.signature(function, follow_wrapped=False), arguments, keywords)
    else:  # Most calls are such, and a signature is slow to make.
        values = dict(zip(code.co_varnames, arguments, strict=False))
    if (code.co_code, code.co_consts) == (_nothing.__code__.co_code, (None,)):  # That spares reading its file.
        return e.NONE
    for ledger in ledgers:
        ledger.add((function, b.purpose))
    result = _run(b, definition_of(function), Frame(function), values)
    if role_of(function) is Role.STEP and result is not e.NONE:
        hint = "The abstract result is that of the last abstract action called. Remove the value from `return`."
        raise ModelError(f"the step `{name}` returns a value", span_of_function(function), hint)
    return result


def _nothing() -> None:
    pass


def closure(b: Builder, node: Definition) -> Callee:
    """A lambda or an inner function."""
    parent, formals, kinds = b.frame, node.args, inspect.Parameter

    def formal(arg: ast.arg, kind: Any, default: ast.expr | None = None) -> inspect.Parameter:
        ready = kinds.empty if default is None else _Ready(terms.evaluate(b, default))
        return inspect.Parameter(arg.arg, kind, default=ready)

    plain = [*formals.posonlyargs, *formals.args]
    defaults = [None] * (len(plain) - len(formals.defaults)) + formals.defaults
    parameters = [formal(arg, kinds.POSITIONAL_OR_KEYWORD, d) for arg, d in zip(plain, defaults, strict=True)]
    parameters += [formal(formals.vararg, kinds.VAR_POSITIONAL)] if formals.vararg else []
    keyword_only = zip(formals.kwonlyargs, formals.kw_defaults, strict=True)
    parameters += [formal(arg, kinds.KEYWORD_ONLY, d) for arg, d in keyword_only]
    parameters += [formal(formals.kwarg, kinds.VAR_KEYWORD)] if formals.kwarg else []
    signature = inspect.Signature(parameters)
    return Callee(lambda args, kwargs: _run(b, node, Frame(parent.function, parent), bound(b, signature, args, kwargs)))


def _run(b: Builder, node: Definition, frame: Frame, values: dict[str, Value]) -> Value:
    if sum(outer.definition is node and outer.function is frame.function for outer in b.frames) > _DEEPEST_RECURSION:
        b.refuse("this recursion has no fixed depth", "Use a comprehension, or an @opaque function.")
    assigned, is_generator = _scope_of(node)
    frame.names, frame.local, frame.node, frame.definition = dict(values), assigned.union(values), node, node
    if frame.parent is None:
        frame.receiver = next(iter(values.values()), None)
        if next(iter(values), None) == "self" and b.purpose is Purpose.ACTION:
            _keep_apart(b, *values.values())

    def run(consume: Callable[[Value], None] | None = None) -> Value:
        frame.consume = consume
        with b.within(frame):
            if isinstance(node, ast.Lambda):
                return terms.evaluate(b, node.body)
            blocks.execute(b, [*node.body, ast.copy_location(ast.Return(None), node)])
        b.events = tuple(sorted((*b.events, *frame.returned_flows), key=lambda event: event.when))
        return frame.names[RESULT]

    def generate(consume: Callable[[Value], None]) -> None:
        run(consume)
        b.name(RETURNED, e.FALSE, frame)

    return Stream(generate, once=True) if is_generator else run()


def _keep_apart(b: Builder, receiver: Value, *arguments: Value) -> None:
    """A node is never handed a part of the state that is not its own."""
    if isinstance(receiver, Ref) and issubclass(receiver.place.type.cls, Node):
        own = path(read(b, receiver))
        for given in (path(read(b, ref)) for ref in refs_in(arguments)):
            if given.root is b.state and not own.covers(given):
                b.refuse("a node knows only its own fields", "Send it a message, or pass it a copy.")


@cache
def _scope_of(node: Definition) -> tuple[frozenset[str], bool]:
    """A function's local names, and whether it yields."""
    body = [node.body] if isinstance(node, ast.Lambda) else node.body
    nodes = own_nodes(body)
    return frozenset(_bound_by(nodes)), any(isinstance(inner, ast.Yield | ast.YieldFrom) for inner in nodes)


def own_nodes(nodes: Sequence[ast.AST]) -> list[ast.AST]:
    """Every node in some code, parents first, except inside its inner functions and its comprehensions' targets."""
    found = list(nodes)
    for node in found:
        if isinstance(node, ast.comprehension):
            found += [node.iter, *node.ifs]
        elif not isinstance(node, ast.Name | ast.FunctionDef | ast.Lambda):
            found += ast.iter_child_nodes(node)
    return found


def assigned_in(nodes: Sequence[ast.AST]) -> Iterator[str]:
    return _bound_by(own_nodes(nodes))


def _bound_by(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif isinstance(node, ast.FunctionDef | ast.MatchAs | ast.MatchStar) and node.name:
            yield node.name


def mentioned_in(nodes: Sequence[ast.AST]) -> set[str]:
    return {inner.id for node in nodes for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def _opaque(b: Builder, function: FunctionType, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    where, hints = partial(span_of_function, function), function_annotations(function, {})
    signature = deferred.signature(function)
    is_method = "self" in signature.parameters
    if (is_method and not _ignores_self(function)) or "return" not in hints:
        hint = "Pass it what it needs of `self`, and annotate its parameters and its result."
        raise ModelError(f"the opaque `{function.__name__}` must depend on its typed parameters alone", where(), hint)
    parameters, result = parameters_of(function, {}, skip=int(is_method)), type_of(hints["return"])
    for kind in (result, *(parameter.type for parameter in parameters)):
        admit(kind, where)
        if holds_mutable(kind):
            raise ModelError(f"an opaque function cannot take or give a {kind}", where(), "Use a frozenset or a tuple.")
    values = bound(b, signature, arguments, keywords)
    given = [coerced(b, read(b, values[parameter.name]), erased(parameter.type)) for parameter in parameters]
    applied = _without_self(function) if is_method else function
    value = b.bind(Op(Kind.APPLY, erased(result), *given, detail=applied))  # A search calls it even for no result.
    return e.NONE if result is t.NONE else value


def _ignores_self(method: FunctionType) -> bool:
    code = method.__code__
    if code.co_varnames[:1] != ("self",) or {"super", "locals", "vars", "eval", "exec"} & set(code.co_names):
        return False
    variables = [step.argval for step in dis.get_instructions(code) if step.opcode in dis.haslocal + dis.hasfree]
    return not any("self" in (names if isinstance(names, tuple) else (names,)) for names in variables)


@cache
def _without_self(method: FunctionType) -> Callable[..., Any]:
    """One function for each method, since the prover tells opaque functions apart by identity."""

    def function(*arguments: Any) -> Any:
        return method(None, *arguments)

    function.__name__, function.__qualname__ = method.__name__, method.__qualname__
    return function


def admit(kind: t.Type, where: Callable[[], Span | None]) -> None:
    """Refuse a type that is outside the language."""
    if isinstance(kind, t.Foreign):
        raise ModelError(f"the type {kind} is not in the language", where(), f"{kind.reason}.")
    for index, inner in enumerate(kind.parts):
        is_machine = isinstance(kind, t.Object)
        admit(inner, (lambda: span_of_class(kind.cls, kind.names[index])) if is_machine else where)  # type: ignore[attr-defined]  # noqa: B023
    for base in kind.cls.__mro__ if isinstance(kind, t.Object) else ():
        for name in ("__setattr__", "__getattribute__", "__new__"):
            if name in vars(base) and base not in (State, object):
                raise ModelError(f"{base.__name__} defines {name}", span_of_class(base), "Use plain fields.")


def _instance(b: Builder, cls: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    if issubclass(cls, State):
        return machine(b, cls, arguments, keywords)
    if cls is Port:
        port = Plain(cls)
        call(b, Static(cls.__init__), [port, *arguments], keywords)
        return port
    if issubclass(cls, Sort):
        hint = "Make it a Final field that __init__ takes as a parameter."
        b.refuse(f"a model cannot name one {cls.__name__}: a sort has no literals", hint)
    if issubclass(cls, Enum) and len(arguments) == 1 and not keywords and not flaw(cls):
        if cls._missing_.__func__ is Enum._missing_.__func__:  # type: ignore[attr-defined]
            return recipe(b, "member_with_value", Static(cls), arguments[0])
    elif hasattr(cls, "__dataclass_fields__") and "__init__" not in vars(cls):
        b.refuse(f"a {cls.__name__} cannot be built in a model", "Declare it with @dataclass(frozen=True).")
    if reason := flaw(cls) or ("Name the member" if t.names_of(cls) is None else None):
        b.refuse(f"a {cls.__name__} cannot be built in a model", f"{reason}.")
    values = bound(b, deferred.signature(cls), arguments, keywords)
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        if field.default_factory is not dataclasses.MISSING and isinstance(values[field.name], Static):
            values[field.name] = call(b, Static(field.default_factory), [], {})
    return record(b, cls, {name: values[name] for name in t.names_of(cls) or ()})


def _identities(known: Any) -> Iterator[int]:
    """The identity of each mutable container in a Python value."""
    if isinstance(known, t.MUTABLE):
        yield id(known)
        for inner in known.values() if isinstance(known, dict) else known:
            yield from _identities(inner)


def machine(b: Builder, cls: type[State], arguments: list[Value], keywords: dict[str, Value]) -> Ref:
    """Build a machine as its metaclass does."""
    model = model_of(cls)
    admit(model.type, lambda: span_of_class(cls))
    var = b.variable(e.default(erased(model.type)))
    for index, field in enumerate(model.fields.values()):
        place: Expr = e.get(var, index)
        b.facts.names["unset", var, field.name] = e.boolean(field.start is None)
        if len(set(found := list(_identities(field.default)))) < len(found):
            where = span_of_class(cls, field.name)
            raise ModelError("one mutable container would be in two places", where, "Build each in a comprehension.")
        if field.default is not ABSENT or (field.start is not None and isinstance(field.type, t.Object)):
            try:
                start = machine(b, field.type.cls, [], {}) if field.default is ABSENT else constant(b, field.default)
                value = coerced(b, read(b, start), place.type)
            except ModelError as error:
                where = span_of_class(cls, field.name) if field.default is not ABSENT else error.span
                raise ModelError(error.message, where, error.hint) from None
            if place is not e.NONE:
                b.emit(Write(Change.ASSIGN, place, value, None))
    b.building.append(var)
    try:
        call(b, Static(model.initialise), [Ref(var), *arguments], keywords)
    finally:
        b.building.pop()
    for name in model.fields:
        if b.facts.names["unset", var, name] is not e.FALSE:
            hint = "Give it a default, or always set it in __init__."
            raise ModelError(f"{model.name}.{name} has no initial value", span_of_class(cls, name), hint)
    return Ref(var)

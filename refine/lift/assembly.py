"""Lifts a whole machine: its initialiser, each action and each claim."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Expr, Var
from geeg.refine.ir.places import Read, read_by
from geeg.refine.ir.program import Program, Routine
from geeg.refine.ir.statements import Block, Check, Fold, Gather, Write, walk
from geeg.refine.lift import calls, library, operators, streams
from geeg.refine.lift.builder import Builder, Dead, Mixed, Purpose, Widened
from geeg.refine.lift.conversions import converted, erased
from geeg.refine.lift.independence import affects
from geeg.refine.lift.memory import fresh, merged, read
from geeg.refine.lift.values import Ref, Static, Value
from geeg.spec.language import types as t
from geeg.spec.language.errors import ModelError, Span, span_of_class, span_of_function
from geeg.spec.language.model import Action, Claim, Model, Parameter
from geeg.spec.language.state import State, model_of

_STACK = 10_000
"""Each inlined call and each branch takes several of the lifter's own frames."""


def lift(cls: type[State]) -> Program:
    """A machine's IR. Whatever is outside the language raises a `ModelError` that says where."""
    model = model_of(cls)
    calls.admit(model.type, lambda: span_of_class(cls))
    with deep_stack(model):
        return _Assembly(model).program


def outline(cls: type[State]) -> Program:
    """A program with no routines. It is enough for a search on CPython of a machine that is known to lift, and that
    has no Counter and no `@reachable`."""
    model = model_of(cls)
    state = Var(erased(model.type), "self", mutable=True)
    return Program(model, state, Routine("__init__", (), (), [], e.default(state.type)))


def draws_of(program: Program, action: Routine) -> Block | None:
    """If an action draws its first parameters from the state, a block that yields each tuple of them once."""
    source: Action = action.source
    if source.draws is None:
        return None
    b = Builder(program.state, Purpose.CLAIM, lambda: span_of_function(source.origin), merged)
    kind = t.tuple_of(var.type for var in action.parameters[: source.drawn])

    def produce(give: Callable[[Expr], None]) -> None:
        def offer(arguments: Value) -> None:
            fits, value = converted(b, read(b, arguments), kind)
            b.branch(fits, lambda: give(value))

        streams.of(b, calls.call(b, Static(source.draws), [Ref(program.state)], {})).each(offer)

    with deep_stack(program.model):
        b.gather(Fold.SEQ, produce, lambda: t.Seq(tuple, kind, None))
    *before, gather = b.block
    assert isinstance(gather, Gather)
    return [*before, *gather.body]


@contextmanager
def deep_stack(model: Model) -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _STACK))
    try:
        yield
    except RecursionError:
        raise ModelError("the model is nested too deeply", span_of_class(model.cls), "Split its methods.") from None
    finally:
        sys.setrecursionlimit(limit)


class _Assembly:
    def __init__(self, model: Model) -> None:
        self.model, self.state = model, Var(erased(model.type), "self", mutable=True)
        self.builders: list[Builder] = []
        self.program = program = Program(model, self.state, self._initialiser())
        program.actions = list(map(self._action, model.actions))
        program.invariants = list(map(self._claim, model.invariants))
        compares_results = bool(model.sides) and any(isinstance(s, Check) for s in program.statements())
        program.checks_something = bool(model.invariants) or compares_results or any(b.can_raise for b in self.builders)
        program.assumptions = list(map(self._claim, model.assumptions))
        program.reachables = list(map(self._claim, model.reachables))
        program.questions = list(map(self._claim, model.questions))
        self._laws()
        self._keep_bools_from_opaque()
        program.passes_oddities = any(b.passes_oddities for b in self.builders)
        program.sees_zero_counts = any(b.sees_zero_counts for b in self.builders)
        for routine in program.assumptions:
            self._reads_only(routine, _is_constant, "an assumption reads only Final fields")
            self._stays_true(routine)

    def _routine(
        self,
        name: str,
        parameters: Sequence[Parameter],
        purpose: Purpose,
        run: Callable[[Builder, list[Value]], Expr],
        source: Any = None,
    ) -> Routine:
        def where() -> Span | None:
            origin = self.model.initialise if source is None else source.origin
            is_own = origin is not None and not origin.__module__.startswith("geeg.spec.language")
            return span_of_function(origin) if is_own else span_of_class(self.model.cls)

        for parameter in parameters:
            calls.admit(parameter.type, where)
        variables = tuple(Var(erased(parameter.type), parameter.name) for parameter in parameters)
        widths: dict[Any, t.Type] = {}
        while True:
            b = Builder(self.state, purpose, where, merged)
            b.widths = widths
            try:
                values = [e.NONE if var.type is t.NONE else fresh(b, var) for var in variables]
                b.sites.clear()
                result = b.pin(run(b, values))
            except Dead:
                result = e.default(self.state.type) if purpose is Purpose.START else e.FALSE
            except Mixed as error:
                raise b.placed(error) from None
            except Widened:
                continue
            break
        if b.moves:
            library.rare("moves").check_moves(b, result)
        self.builders.append(b)
        return Routine(name, variables, tuple(parameter.type for parameter in parameters), b.block, result, source)

    def _initialiser(self) -> Routine:
        parameters = self.model.parameters

        def build(b: Builder, values: list[Value]) -> Expr:
            keywords = {p.name: value for p, value in zip(parameters, values, strict=True) if p.keyword}
            return read(b, calls.machine(b, self.model.cls, values[: len(values) - len(keywords)], keywords))

        return self._routine("__init__", parameters, Purpose.START, build)

    def _call(self, b: Builder, source: Action | Claim, values: list[Value]) -> Value:
        result, origin = calls.call(b, Static(source.function), [Ref(self.state), *values], {}), b.origin
        b.origin = lambda: b.last_return or origin()
        return result

    def _action(self, action: Action) -> Routine:
        def take(b: Builder, values: list[Value]) -> Expr:
            return read(b, self._call(b, action, values))

        return self._routine(action.name, action.parameters, Purpose.ACTION, take, action)

    def _claim(self, claim: Claim) -> Routine:
        def holds(b: Builder, values: list[Value]) -> Expr:
            return operators.truth(b, self._call(b, claim, values))

        return self._routine(claim.name, claim.parameters, Purpose.CLAIM, holds, claim)

    def _laws(self) -> None:
        if called := self.program.opaque:
            from geeg.spec.language.laws import laws_of

            self.program.laws = list(map(self._claim, laws_of(self.model, called)))
        for routine in self.program.laws:
            self._reads_only(routine, lambda _: False, "a law speaks only of opaque functions, not of the state")

    def _keep_bools_from_opaque(self) -> None:
        """The IR cannot tell `True` from `1`, but a function with any body can."""
        if span := next(filter(None, (b.bool_as_int for b in self.builders)), None):
            uses = (op for op in self.program.expressions() if isinstance(op, e.Op) and op.kind is e.Kind.APPLY)
            if any(t.INT in t.within(arg.type) for op in uses for arg in op.args):
                message = "this bool is used as an int, and an opaque function could tell them apart"
                raise ModelError(message, span, "Convert it with int().")

    def _reads_only(self, routine: Routine, allowed: Callable[[Read], bool], rule: str) -> None:
        for statement in walk(routine.body):
            if any(found.path.root is self.state and not allowed(found) for found in read_by(statement)):
                hint = "Mark the field Final, or make the claim an @invariant."
                raise ModelError(
                    f"`{routine.name}` reads too much: {rule}", span_of_function(routine.source.origin), hint
                )

    def _stays_true(self, assumption: Routine) -> None:
        """The constants of a part go when the part is replaced."""
        found = [each for statement in walk(assumption.body) for each in read_by(statement)]
        for write in (statement for action in self.program.actions for statement in walk(action.body)):
            if isinstance(write, Write) and any(affects(write, each) for each in found):
                message = f"this changes what the assumption `{assumption.name}` is about"
                raise ModelError(message, write.span, "Keep the part, or make the assumption an @invariant.")


def _is_constant(found: Read) -> bool:
    kind = found.path.root.type
    for step in found.path.steps:
        kind = next((variant for variant in t.variants(kind) if t.is_mutable(variant)), kind)
        if isinstance(kind, t.Object) and isinstance(step, int) and model_of(kind.cls).fields[kind.names[step]].final:
            return True
        kind = kind.parts[step if isinstance(step, int) else -1] if kind.parts else kind
    return found.shallow and isinstance(kind, t.Object)

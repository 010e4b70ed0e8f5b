"""A counterexample in a model's own values, and what happens when a model follows it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from geeg.refine.engines.judge import REFUSED, Fault, Judge
from geeg.refine.engines.looping import Harmless, promise_named
from geeg.refine.engines.probes import restored
from geeg.refine.engines.replay import replay_loop, replay_run, replay_step
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.source import Writer
from geeg.refine.results import Call, Loop, Result, Run, Verdict
from geeg.spec.language import Journal, ModelError
from geeg.spec.language.model import Model, Parameter
from geeg.spec.language.primitives import conforms
from geeg.spec.language.state import State, clone, model_of

KINDS = ("invariant", "law", "deadlock", "error", "progress")

STALE = "Save a new trace, edit this one, or delete it."


class Blocked(Exception):
    """The model no longer allows the trace. Its text says where."""


class Recording(NamedTuple):
    model: Model
    scope: Scope
    seed: int
    kind: str
    """What `claim` names: one of `KINDS`."""
    claim: str
    start: State | tuple[Any, ...]
    """The arguments of `__init__`, or the state before a step that is not inductive."""
    calls: tuple[Call, ...]
    loop: Loop | None = None
    """Only its `start` and its `arguments` count."""

    @classmethod
    def of(cls, result: Result) -> "Recording":
        found = result.counterexample
        if found is None or result.cls is None or result.scope is None:
            hint = "Only `violated` and `not-inductive` have one."
            raise ModelError(f"this result is `{result.verdict}`, and has no counterexample", None, hint)
        model, claim = model_of(result.cls), found.failure.claim
        if found.loop:
            kind = "progress"
        elif claim in _names(model, "invariant"):
            kind = "invariant"
        elif found.failure.message.startswith("the law "):
            kind = "law"
        else:
            kind = "deadlock" if claim == "deadlock" else "error"
        start: State | tuple[Any, ...]
        if found.run is not None:
            start, calls = found.run
        else:
            assert found.origin is not None
            start, calls = restored(model.cls, found.origin[0]), found.origin[1:]
        return cls(model, result.scope, result.seed or 0, kind, claim, start, calls, found.loop)

    def replayed(self) -> Result:
        """`tested` if it no longer fails."""
        if self.loop:
            return self._looped(self.loop)
        if failure := self._failure():
            return failure
        if self.kind in ("invariant", "law") and self.claim not in _names(self.model, self.kind):
            raise ModelError(f"{self.model.name} no longer has the {self.kind} `{self.claim}`", None, STALE)
        try:
            with self.scope.universe():
                why = "the law holds" if self.kind == "law" else f"all {len(list(self.states())) - 1} steps pass"
        except Blocked as blocked:
            why = str(blocked)
        return self._passed(why)

    def _looped(self, loop: Loop) -> Result:
        promise = promise_named(self.model, self.claim)
        assert promise is not None and isinstance(self.start, tuple)
        try:
            self.check_ranges()
            return replay_loop(self.model, self.scope, Run(self.start, self.calls), loop.start, promise, loop.arguments)
        except (Blocked, Harmless) as why:
            return self._passed(str(why))

    def _passed(self, why: str) -> Result:
        return Result(self.model.name, Verdict.TESTED, f"the trace no longer fails: {why}", scope=self.scope)

    def states(self) -> Iterator[State]:
        """The first state, and the one after each call, up to where the model raises. Use it within the universe."""
        judge = Judge(self.model, self.scope)
        self.check_ranges()
        machine = self._first(judge)
        if machine is None:
            return
        yield clone(machine)
        journal = Journal(machine)
        for number, (name, arguments) in enumerate(self.calls, 1):
            try:
                if judge.take(machine, judge.actions[name], arguments) is REFUSED:
                    raise Blocked(f"{self._step(number)} is not enabled")
            except Fault:
                yield clone(machine)
                return
            journal.commit()
            yield clone(machine)

    def parameters(self, call: Call) -> tuple[Parameter, ...]:
        return next(action.parameters for action in self.model.actions if action.name == call.action)

    def _failure(self) -> Result | None:
        model, scope = self.model, self.scope
        if self.kind == "law":
            from geeg.refine.engines.laws import unlawful

            return unlawful(model, [law for law in model.laws if law.name == self.claim], scope, self.seed)
        try:
            self.check_ranges()
        except Blocked:
            return None
        if isinstance(self.start, State):
            found = replay_step(model, scope, self.start, *self.calls)
        else:
            found = replay_run(model, scope, Run(self.start, self.calls), deadlock=self.kind == "deadlock")
        return found and Result.failure(model.name, found, scope)

    def check_ranges(self) -> None:
        """No engine would choose an argument outside its declared range."""
        given = [(self.model.parameters, self.start) if isinstance(self.start, tuple) else ((), ())]
        given += [(self.parameters(call), call.arguments) for call in self.calls]
        if self.loop and (promise := promise_named(self.model, self.claim)):
            given.append((promise.goal.parameters, self.loop.arguments))
        for number, (parameters, arguments) in enumerate(given):
            for parameter, value in zip(parameters, arguments, strict=True):
                if not conforms(value, parameter.type):
                    raise Blocked(f"{self._taker(number)} has `{parameter.name}` outside its range")

    def _taker(self, number: int) -> str:
        """`__init__`, then each step, and last the progress claim."""
        if not number:
            return "`__init__`"
        return self._step(number) if number <= len(self.calls) else f"`{self.claim}`"

    def _first(self, judge: Judge) -> Any:
        """None if `__init__` raises."""
        try:
            machine = judge.build(self.start) if isinstance(self.start, tuple) else clone(self.start)
            if machine is None or not judge.assumes(machine):
                raise Blocked("a guard or an assumption rules out its first state")
            if isinstance(self.start, State):
                judge.check(machine)
        except Fault as fault:
            if isinstance(self.start, State) and fault.claim:
                raise Blocked(f"`{fault.claim.name}` rules out its first state") from None
            return None
        return machine

    def _step(self, number: int) -> str:
        call = self.calls[number - 1]
        return f"step {number}, {Writer().call(call.action, self.parameters(call), call.arguments)},"


def _names(model: Model, kind: str) -> set[str]:
    return {claim.name for claim in (model.laws if kind == "law" else model.invariants)}

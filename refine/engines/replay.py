"""Replays a run, or one step, on the Python classes. No failure is reported unless it happens here."""

from collections import deque
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

from geeg.refine.engines.explain import explain
from geeg.refine.engines.facts import changes, facts_of, notable
from geeg.refine.engines.judge import REFUSED, Arguments, Fault, Judge, first_with
from geeg.refine.engines.paste import as_test, loop_as_test
from geeg.refine.engines.probes import can_step
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.source import Fields, Writer, show
from geeg.refine.engines.traffic import Tap
from geeg.refine.results import Call, Counterexample, Failure, Result, Run, Step, Trace, Traffic
from geeg.spec.language import Journal
from geeg.spec.language.errors import span_of_function
from geeg.spec.language.model import Model, Promise
from geeg.spec.language.state import State, clone, state_of


def replay_run(model: Model, scope: Scope, run: Run, *, deadlock: bool = False) -> Counterexample | None:
    """The first failure on a run. None if there is none, or if the start or a call before it is refused."""
    with scope.universe():
        replay = Replay(Judge(model, scope), run.initial)
        try:
            replay.build()
            if replay.machine is not None and replay.follow(run.calls):
                replay.finish(deadlock)
        except Fault as fault:
            return replay.counterexample(fault)
    return None


def replay_loop(model: Model, scope: Scope, run: Run, start: int, promise: Promise, arguments: Arguments) -> Result:
    """The failure of a run whose calls after the first `start` are repeated for ever. Raises `Harmless`."""
    from geeg.refine.engines.looping import Course, Harmless, in_words

    with scope.universe():
        replay = Replay(Judge(model, scope), run.initial)
        try:
            replay.build()
            if replay.machine is None:
                raise Harmless("a guard or an assumption rules out its first state")
            course = Course(replay.judge, replay.machine)
            for call in run.calls:
                if not replay.follow([call]):
                    raise Harmless(f"step {len(replay.steps)}, {replay.steps[-1].call}, is not enabled")
                course.add(call, replay.machine)
            loop = course.loop(start, promise, arguments)
        except Fault as fault:
            return Result.failure(model.name, replay.counterexample(fault), scope)
        failure = Failure(
            promise.name, in_words(promise, loop), promise.goal.origin and span_of_function(promise.goal.origin)
        )
        python, ends = loop_as_test(model, scope, run, promise.name, loop), (notable(replay.start), notable(replay.now))
        found = Counterexample(
            failure, ends[0], tuple(replay.steps), ends[1], python, run, replay.traffic(), None, loop
        )
        result = Result.failure(model.name, found, scope)
        if start == len(run.calls) and (unfair := course.unfair()):
            result.hint = f"A run may stop wherever no fair action is enabled. These are not fair: {', '.join(unfair)}."
        return result


def replay_step(model: Model, scope: Scope, machine: State, call: Call) -> Counterexample | None:
    """The failure of one call from any state. None also if that state breaks an assumption or an invariant."""
    with scope.universe():
        replay = Replay(Judge(model, scope), machine)
        replay.begin(clone(machine))
        try:
            if not replay.judge.assumes(replay.machine):
                return None
            replay.judge.check(replay.machine)
        except Fault:
            return None
        try:
            if replay.follow([call]):
                replay.finish(deadlock=False)
        except Fault as fault:
            return replay.counterexample(fault)
    return None


def written(model: Model, run: Run) -> tuple[str, ...]:
    """A run as Python calls, of which the first builds the machine."""
    writer, actions = Writer(), {action.name: action for action in model.actions}
    calls = (writer.call(actions[name].method, actions[name].parameters, given) for name, given in run.calls)
    return writer.call(model.name, model.parameters, run.initial), *calls


class Replay:
    """One machine, and a record of its steps. Its methods raise `Fault`. Call them within the scope's universe."""

    def __init__(self, judge: Judge, origin: State | tuple[Any, ...]) -> None:
        self.judge, self.origin = judge, origin
        self.machine: Any = None
        self.calls: list[Call] = []
        self.steps: list[Step] = []
        self.start = self.now = dict[str, str]()
        self._tap: Tap | None = None

    def build(self) -> None:
        assert isinstance(self.origin, tuple)
        if (machine := self.judge.build(self.origin)) is not None:
            self.begin(machine)
            self.judge.check(machine)

    def begin(self, machine: State) -> None:
        self.machine, self.journal = machine, Journal(machine)
        self.start = self.now = facts_of(machine)
        self._tap = Tap.on(machine)

    def follow(self, calls: Iterable[Call]) -> bool:
        """Whether every call was enabled."""
        for call in calls:
            action, result = self.judge.actions[call.action], None
            try:
                with self._tap.step(action, call.arguments) if self._tap else nullcontext():
                    result = self.judge.take(self.machine, action, call.arguments)
            finally:
                before, self.now = self.now, facts_of(self.machine)
                text = Writer().call(action.method, action.parameters, call.arguments)
                self.steps.append(Step(text, changes(before, self.now), None if result is None else show(result)))
                self.calls.append(call)
            if result is REFUSED:
                return False
            self.journal.commit()
            self.judge.check(self.machine)
        return True

    def finish(self, deadlock: bool) -> None:
        for claim in self.judge.model.reachables:
            self.judge.find(self.machine, claim, True)  # It may raise.
        for claim in self.judge.model.questions:
            for arguments in self.judge.scope.arguments(claim.parameters):
                first_with(self.machine, claim, [arguments], True)
        if deadlock and not can_step(self.machine, self.judge.scope):
            raise Fault

    def counterexample(self, fault: Fault) -> Counterexample:
        model, last = self.judge.model, self.judge.actions[self.calls[-1].action] if self.calls else None
        python = as_test(model, self.judge.scope, self.origin, self.calls, fault, self.machine)
        run = Run(self.origin, tuple(self.calls)) if isinstance(self.origin, tuple) else None
        failure = explain(fault, self.judge, self.machine, last)
        origin = None if run else (fields_of(self.origin), self.calls[0])
        start, end = notable(self.start), notable(self.now)
        return Counterexample(failure, start, tuple(self.steps), end, python, run, self.traffic(), origin)

    def trace(self, failure: Failure | None = None) -> Trace:
        origin, start, state = fields_of(self.origin), notable(self.start), clone(self.machine)
        cls, scope = self.judge.model.cls, self.judge.scope
        return Trace(cls, scope, origin, tuple(self.calls), start, tuple(self.steps), state, failure, self.traffic())

    def traffic(self) -> Traffic | None:
        return self._tap.traffic() if self._tap else None


def fields_of(value: Any) -> Any:
    """A value with `Fields` in place of each machine, which `probes.restored` undoes."""
    if isinstance(value, State):
        return Fields({name: fields_of(item) for name, item in state_of(value).items()})
    if type(value) is dict:
        return {key: fields_of(item) for key, item in value.items()}
    return type(value)(map(fields_of, value)) if type(value) in (list, deque) else value

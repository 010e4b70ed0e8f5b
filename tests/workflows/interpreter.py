"""What a process means, said directly: one store of variables, one of links, and a generator for each activity.

A generator yields True when it has done something, and False when it has to wait.
"""

import inspect
import random
from contextlib import suppress
from dataclasses import dataclass, field, replace

from geeg.extensions.workflows import activities as a
from geeg.extensions.workflows.activities import constructs_in, listed, pairs
from geeg.extensions.workflows.plan import Fault

UNSET = object()


class Terminated(Exception): ...


@dataclass
class Run:
    """Of a scope."""

    fault: Fault | None = None
    completed: list = field(default_factory=list)


@dataclass(frozen=True)
class Context:
    frames: tuple
    run: Run
    stoppers: tuple = ()
    suppress: bool = False
    links: dict = field(default_factory=dict)
    background: list = field(default_factory=list)
    undoable: list = field(default_factory=list)
    caught: Fault | None = None


def sources_in(activity):
    return [name for each in constructs_in(activity) for name, _ in pairs(getattr(each, "sources", ()))]


def is_entered(scope):
    targets = {name for each in constructs_in(scope.body) for name in getattr(each, "targets", ())}
    return bool(targets - set(sources_in(scope.body)))


class Interpreter:
    def __init__(self, process, partner, value, seed):
        self.partner, self.value, self.random = partner, value, random.Random(seed)
        self.now, self.alarms, self.reply, self.fault = 0, set(), None, None
        try:
            for moved in self.activity(process.scope, Context(({},), Run())):
                if not moved:
                    self.now = min(each for each in self.alarms if each > self.now)
        except Fault as fault:
            self.fault = fault.name

    def frame(self, name, c):
        return next((frame for frame in reversed(c.frames) if name in frame), c.frames[0])

    def evaluate(self, expression, c):
        if isinstance(expression, str):
            if (value := self.frame(expression, c).get(expression, UNSET)) is UNSET:
                raise Fault("uninitializedVariable")
            return value
        if not callable(expression):
            return expression
        return expression(*(self.evaluate(name, c) for name in inspect.signature(expression).parameters))

    def until(self, holds, c):
        """Whatever is in a scope that has faulted stops here."""
        yield True
        while not any(run.fault for run in c.stoppers):
            if holds():
                yield True
                return
            yield False
        raise Terminated

    def together(self, tasks, c):
        ended, idle = None, set()
        while tasks:
            task = self.random.choice([each for each in tasks if each not in idle])
            try:
                moved = next(task)
            except StopIteration:
                moved = tasks.remove(task) or True
            except (Fault, Terminated) as error:
                c.run.fault = c.run.fault or (error if isinstance(error, Fault) else None)
                moved, ended = tasks.remove(task) or True, error
            idle = set() if moved else idle | {task}
            if moved or len(idle) == len(tasks):
                idle = set()
                yield moved
        if ended:
            raise c.run.fault or ended

    def activity(self, activity, c):
        if activity.suppress_join_failure is not None:
            c = replace(c, suppress=activity.suppress_join_failure)
        if targets := listed(activity.targets):
            yield from self.until(lambda: all(c.links[name] for name in targets), c)
            links = {name: c.links[name][0] for name in targets}
            if not (
                self.evaluate(activity.join, replace(c, frames=(links,))) if activity.join else any(links.values())
            ):
                if not c.suppress:
                    raise Fault("joinFailure")
                self.set_links(activity, [False] * 99, c)
                return self.drop(self.dead_inside(activity, c), c)
        yield from self.core(activity, c)
        self.set_links(activity, [bool(self.evaluate(each, c)) for _, each in pairs(activity.sources, True)], c)

    def set_links(self, activity, values, c):
        for (name, _), value in zip(pairs(activity.sources), values, strict=False):
            c.links[name].append(value)

    def drop(self, task, c):
        def quietly():
            """Its own scope may fault, in a flow that goes on."""
            with suppress(Terminated):
                yield from task

        c.background.append(quietly())

    def dead(self, activity, c):
        """Its links become false, once those before it have been settled."""
        if activity.targets:
            yield from self.until(lambda: all(c.links[name] for name in activity.targets), c)
        yield from self.dead_inside(activity, c)
        self.set_links(activity, [False] * 99, c)

    def dead_inside(self, activity, c):
        match activity:
            case a.Sequence():
                for each in activity.activities:
                    yield from self.dead(each, c)
            case a.Flow():
                c = replace(c, links=c.links | {name: [] for name in activity.links}, background=[])
                c.background.extend(self.dead(each, c) for each in activity.activities)
                yield from self.together(c.background, c)
            case a.If() | a.Pick():
                self.choose(activity, None, c)
            case a.Scope():
                yield from self.body_of(activity, self.dead, c)
                self.choose(activity, None, c)

    def choose(self, activity, chosen, c):
        if isinstance(activity, a.Scope):
            branches = [*(each.body for each in activity.catch), activity.termination]
        else:
            branches = (
                [e.body for e in activity.events]
                if isinstance(activity, a.Pick)
                else [activity.then, activity.otherwise]
            )
        for each in branches:
            if (
                each
                and each is not chosen
                and any(getattr(e, "sources", 0) or getattr(e, "targets", 0) for e in constructs_in(each))
            ):
                self.drop(self.dead(each, c), c)
        return chosen

    def core(self, activity, c):
        if not isinstance(activity, a.Sequence | a.Flow | a.Scope | a.Empty):
            yield from self.until(lambda: True, c)
        match activity:
            case a.Sequence():
                for each in activity.activities:
                    yield from self.activity(each, c)
            case a.Flow():
                c = replace(c, links=c.links | {name: [] for name in activity.links}, background=[])
                c.background.extend(self.activity(each, c) for each in activity.activities)
                yield from self.together(c.background, c)
            case a.If():
                chosen = activity.then if self.evaluate(activity.condition, c) else activity.otherwise
                if self.choose(activity, chosen, c):
                    yield from self.activity(chosen, c)
            case a.While():
                while self.evaluate(activity.condition, c):
                    yield from self.activity(activity.body, c)
            case a.RepeatUntil():
                yield from self.activity(activity.body, c)
                while not self.evaluate(activity.condition, c):
                    yield from self.activity(activity.body, c)
            case a.Receive():
                c.frames[0][activity.events[0].into] = self.value
            case a.Pick():
                alarm = min(activity.events, key=lambda each: each.seconds)
                self.alarms.add(due := self.now + alarm.seconds)
                yield from self.until(lambda: self.now >= due, c)
                if self.choose(activity, alarm.body, c):
                    yield from self.activity(alarm.body, c)
            case a.Assign():
                trial = replace(c, frames=tuple(map(dict, c.frames)))
                for name, value in activity.stores:
                    self.frame(name, trial)[name] = self.evaluate(value, trial)
                for frame, changed in zip(c.frames, trial.frames, strict=True):
                    frame.update(changed)
            case a.Invoke():
                request = self.evaluate(activity.request, c)
                yield from self.until(lambda: True, c)
                answer = self.partner(activity.partner, activity.operation, request)
                yield True
                self.frame(activity.into, c)[activity.into] = answer
            case a.Reply():
                self.reply = self.evaluate(activity.value, c)
            case a.Throw():
                raise Fault(activity.fault, self.evaluate(activity.value, c))
            case a.Rethrow():
                raise c.caught
            case a.Compensate():
                yield from self.compensate(activity.scope, c)
            case a.Scope():
                yield from self.scope(activity, c)

    def compensate(self, name, c):
        chosen = [each for each in c.undoable if name in (None, each[0].name)]
        c.undoable[:] = [each for each in c.undoable if name not in (None, each[0].name)]
        for scope, within, run in reversed(chosen):
            yield from self.until(lambda: True, c)
            around = replace(c, frames=within.frames, suppress=within.suppress, undoable=run.completed, caught=None)
            yield from self.activity(scope.compensation or a.Compensate(), around)

    def body_of(self, scope, do, c):
        if not is_entered(scope):
            return (yield from do(scope.body, c))
        c = replace(c, background=[])
        c.background.append(do(scope.body, c))
        yield from self.together(c.background, c)

    def scope(self, scope, c):
        run, frame = Run(), dict(pairs(scope.variables, UNSET))
        began = len(c.run.completed)
        within = replace(c, frames=(*c.frames, frame), run=run, stoppers=(*c.stoppers, run))
        handling = replace(within, run=Run(), undoable=run.completed)
        handling = replace(handling, stoppers=(handling.run,))
        try:
            yield from self.body_of(scope, self.activity, within)
        except Fault as fault:
            run.fault = fault
            catches = {each.fault: each for each in scope.catch}
            if not (catch := catches.get(fault.name) or catches.get(None)):
                yield from self.compensate(None, handling)
                raise
            self.choose(scope, catch.body, c)
            frames = (*handling.frames, {catch.into: fault.value})
            yield from self.activity(catch.body, replace(handling, frames=frames, caught=fault))
            for name in sources_in(scope.body):
                if name in c.links and not c.links[name]:
                    c.links[name].append(False)
        except Terminated:
            with suppress(Fault):
                yield from self.activity(scope.termination or a.Compensate(), handling)
            raise
        else:
            self.choose(scope, None, c)
            # What its links lead to is compensated before it. Any such turn will do: test_processes.py has the rule.
            earliest = began if set(sources_in(scope.body)) & c.links.keys() else len(c.run.completed)
            c.run.completed.insert(self.random.randint(earliest, len(c.run.completed)), (scope, within, run))
        yield from self.until(lambda: True, c)

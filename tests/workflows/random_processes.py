"""Random processes. Each action follows a wait of its own length, so that parallel ones seldom tie."""

import random
from itertools import count

from geeg.extensions.workflows import activities as a
from geeg.extensions.workflows.plan import Fault
from geeg.extensions.workflows.process import Process

VARIABLES = ["u", "v", "w", "x"]
FAULTS = ["red", "green"]


class Partner:
    """It notes each call, and fails some."""

    def __init__(self):
        self.calls = []

    def __call__(self, partner, operation, value):
        self.calls.append((operation, value))
        if value % 11 == 0:
            raise Fault(FAULTS[value % 2], value)
        return value * 3 % 1009


class Maker:
    def __init__(self, seed):
        self.random, self.ids = random.Random(seed), count()

    def process(self):
        start = a.Receive("go", into="u", start=True), a.Assign(v=1, w=2, x=3)
        end = a.Reply("go", lambda u, v, w, x: [u, v, w, x])
        body = a.Scope(self.flow(3, {"undoable": True}) if self.chance(0.6) else self.any(3, {"undoable": True}))
        if self.chance(0.7):
            body.catch = [a.Catch(None, a.Compensate())]
        if self.chance(0.5):
            body.body = a.Sequence(body.body, a.Throw("red", 0))
        whole = a.Sequence(*start, body, end)
        self.whole = lambda: Process("random", whole, suppress_join_failure=True)
        for flow in [each for each in a.constructs_in(whole) if isinstance(each, a.Flow)]:
            for _ in range(self.random.randint(0, 6)):
                self.try_link(flow)
        return self.whole()

    def try_link(self, flow):
        """The compiler's rules say which links can be, and the public files test those."""
        inside = [each for each in a.constructs_in(flow) if isinstance(each, a.Activity) and each is not flow]
        source, target, name = self.random.choice(inside), self.random.choice(inside), f"l{next(self.ids)}"
        before = flow.links, source.sources, target.targets, target.join
        flow.links += (name,)
        source.sources = [*source.sources, (name, self.condition() if self.chance(0.5) else True)]
        target.targets = [*target.targets, name]
        terms = [f"{'not ' * self.chance(0.3)}{each}" for each in target.targets]
        target.join = (self.chance(0.5) and eval(f"lambda {', '.join(target.targets)}: {' and '.join(terms)}")) or None
        try:
            self.whole()
        except a.ProcessError:
            flow.links, source.sources, target.targets, target.join = before
        else:
            target.suppress_join_failure = False if self.chance(0.1) else None

    def chance(self, p):
        return self.random.random() < p

    def number(self):
        names = self.random.sample(VARIABLES, self.random.randint(1, 2))
        return eval(f"lambda {', '.join(names)}: ({' * 7 + '.join(names)} + {self.random.randrange(1000)}) % 1009")

    def condition(self):
        return eval(f"lambda {(name := self.random.choice(VARIABLES))}: {name} % 3 != {self.random.randrange(3)}")

    def seconds(self):
        return self.random.randrange(1, 100_000)

    def action(self, around):
        variable, options = self.random.choice(VARIABLES), []
        options += [a.Assign({variable: self.number()})] * 2
        options += [a.Invoke(self.random.choice("pqr"), f"op{next(self.ids)}", self.number(), into=variable)] * 6
        options += [a.Throw(self.random.choice(FAULTS), self.number())]
        options += [a.Rethrow()] * 2 * around.get("caught", False)
        if "scopes" in around:
            options += [a.Compensate(self.random.choice([None, *around["scopes"]]))] * 6
        return a.Sequence(a.Wait(self.seconds()), self.random.choice(options))

    def any(self, depth, around):
        if depth <= 0 or self.chance(0.15):
            return self.action(around)
        kinds = [self.sequence, self.flow, self.flow, self.choice, self.loop, self.scope, self.scope, self.saga]
        return self.random.choice(kinds)(depth, around)

    def some(self, depth, around):
        return [self.any(depth - 1, around) for _ in range(self.random.randint(2, 3))]

    def sequence(self, depth, around):
        return a.Sequence(*self.some(depth, around))

    def saga(self, depth, around):
        steps = [a.Scope(self.any(depth - 2, {"undoable": True}), compensation=self.action({})) for _ in range(2)]
        return a.Scope(self.random.choice([a.Sequence, a.Flow])(*steps))

    def flow(self, depth, around):
        return a.Flow(*self.some(depth, {key: each for key, each in around.items() if key != "scopes"}))

    def choice(self, depth, around):
        first, second = self.any(depth - 1, around), self.any(depth - 1, around)
        if self.chance(0.3):
            return a.Pick(a.OnAlarm(first, seconds=self.seconds()), a.OnAlarm(second, seconds=self.seconds()))
        return a.Sequence(a.Wait(self.seconds()), a.If(self.condition(), first, second if self.chance(0.5) else None))

    def loop(self, depth, around):
        counter = f"i{next(self.ids)}"
        body = a.Sequence(self.any(depth - 1, around), a.Assign({counter: eval(f"lambda {counter}: {counter} + 1")}))
        if self.chance(0.5):
            loop = a.While(eval(f"lambda {counter}: {counter} < 2"), body)
        else:
            loop = a.RepeatUntil(body, eval(f"lambda {counter}: {counter} >= 2"))
        return a.Scope(loop, variables={counter: 0})

    def scope(self, depth, around):
        scope = a.Scope(self.any(depth - 1, around | {"undoable": True}), name=f"s{next(self.ids)}")
        inner = [scope.body] if isinstance(scope.body, a.Scope) else getattr(scope.body, "activities", [])
        handling = {"scopes": [each.name for each in inner if isinstance(each, a.Scope) and each.name]}
        if self.chance(0.3):
            scope.variables = {self.random.choice(VARIABLES): self.random.randrange(9)}
        faults = self.random.sample([*FAULTS, "joinFailure", None], self.random.randint(0, 2))
        scope.catch = [a.Catch(each, self.any(depth - 2, handling | {"caught": True})) for each in faults]
        for each in scope.catch:
            each.into = self.random.choice(["", *VARIABLES]) if each.fault in FAULTS else ""
        if around.get("undoable") and self.chance(0.6):
            scope.compensation = self.any(depth - 2, handling)
        if self.chance(0.2):
            scope.termination = self.any(depth - 2, handling)
        return scope


def random_process(seed):
    return Maker(seed).process()

"""States that the unchanged machine reaches, and what calls do in them. Every mutant is first compared with this."""

import sys
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product, zip_longest
from random import Random
from types import FrameType
from typing import Any, NamedTuple

from geeg.mutation.landmarks import landmarks_of
from geeg.mutation.mutants import Line
from geeg.refine.engines.findings import Sightings
from geeg.refine.engines.judge import REFUSED, Arguments, Fault, Judge, heads
from geeg.refine.engines.limits import Limits
from geeg.refine.engines.odds import Odds
from geeg.refine.engines.packing import Key, Packer
from geeg.refine.engines.scope import Scope
from geeg.refine.engines.walk import Walk, starts
from geeg.refine.ir.program import Program
from geeg.refine.results import Call, Run
from geeg.spec.language.state import clone

START = "__init__"

_MOST_CALLS, _LONGEST = 100_000, 1000
"""A machine is only sampled if it has more calls than this over all its states, or a state that needs more steps."""

_SAMPLE = 400
"""How many probes of a sampled machine are kept for each way through the code."""

_RARE, _VARIED = 50, 24
"""A way is rare until it has so many probes; and how many other arguments are then tried."""

_ROUNDS = 8
"""How often `afresh` goes through the states."""

_FEWEST_RUNS, _MOST_RUNS, _STEPS, _DEEPEST = 60, 400, 30, 80

Outcome = tuple[Any, Key] | None
"""A call's result and the state after it, or None if it is refused."""


class Probe(NamedTuple):
    """A call in a state. With no state, it is `__init__`."""

    state: Key | None
    call: Call
    outcome: Outcome


class Corpus:
    """Its probes are filed by the lines of `files` that they run. Use it within the scope's universe."""

    def __init__(self, program: Program, scope: Scope, files: Iterable[str], limits: Limits, seed: int) -> None:
        self.scope, self._files, self._limits, self._random = scope, set(files), limits, Random(seed)
        self.judge = Judge(replace(program.model, invariants=[], reachables=[]), scope)
        """It checks no claim."""
        self.packer = Packer(program.model, zeros=program.sees_zero_counts, bounds=scope)
        self._ways: dict[tuple[str, bool, frozenset[Line], int], list[Probe]] = defaultdict(list)
        """By action, whether it was refused, the lines, and a digest of the instructions and of how much it wrote."""
        self._parents: dict[Key, Probe] = {}
        self._depths: dict[Key | None, int] = {None: -1}
        self._lines: set[Line] = set()
        self._instructions: set[int] = set()
        self._is_wandering = self._was_rare = False
        self._nearest: dict[object, tuple[int, Key]] = {}
        self._sightings = Counter[object]()
        """For each landmark, the nearest state that has it with its depth, and how many states do."""
        self.starts = starts(self.judge, limits, seed)
        self.odds = Odds(self.judge, self.starts)
        self.is_whole = self._search()
        """Whether it has every call in every state that is within the bounds."""
        if not self.is_whole and self.starts:
            self._wander()

    @property
    def states(self) -> int:
        return len(self._parents)

    def through(self, lines: frozenset[Line]) -> Iterator[Probe]:
        """The probes that run any of these lines. Each way through the code has its turn."""
        ways = [probes for (_, _, run, _), probes in self._ways.items() if not lines.isdisjoint(run)]
        return filter(None, chain.from_iterable(zip_longest(*ways)))

    def afresh(self, lines: frozenset[Line], random: Random) -> Iterator[Probe]:
        """New probes of the actions that can run these lines. A sample may lack the one call that matters."""
        names = sorted({name for name, _, run, _ in self._ways if not lines.isdisjoint(run)} - {START})
        states = [] if self.is_whole else list(self._parents)
        for _ in range(_ROUNDS):
            tails = dict(zip(self.judge.actions, self.odds.arguments(random), strict=True))
            for state, name in product(random.sample(states, len(states)), names):
                self.packer.load(state)
                for head in heads(self.packer.machine, self.judge.actions[name]) if tails[name] else ():
                    with suppress(Fault):
                        call = Call(name, head + random.choice(tails[name]))
                        yield Probe(state, call, self.take(state, call)[0])

    def run_through(self, probe: Probe) -> Run:
        calls = deque([probe.call])
        while probe.state is not None:
            calls.appendleft((probe := self._parents[probe.state]).call)
        return Run(calls.popleft().arguments, tuple(calls))

    def take(self, state: Key | None, call: Call) -> tuple[Outcome, Any]:
        """What the code now makes of a call, and the machine as it has left it. Raises `Fault`."""
        packer = self.packer
        if state is None:
            machine = self.judge.build(call.arguments)
            return None if machine is None else (None, packer.pack(machine)), machine
        packer.load(state)
        result = self.judge.take(packer.machine, self.judge.actions[call.action], call.arguments)
        return None if result is REFUSED else (clone(result), packer.repack()), packer.machine

    def _probe(self, state: Key | None, call: Call) -> Key | None:
        """File a call, and give the state after it."""
        self._lines.clear()
        self._instructions.clear()
        earlier = sys.gettrace()
        sys.settrace(self._enter)
        try:
            outcome, _ = self.take(state, call)
        except Fault:  # An opaque function has refused a value that no proof has to cover.
            return None
        finally:
            sys.settrace(earlier)
        digest = hash((frozenset(self._instructions), len(self.packer.journal) if state else 0))
        probe = Probe(state, call, outcome)
        (way := self._ways[call.action, outcome is None, frozenset(self._lines), digest]).append(probe)
        self._was_rare = len(way) < _RARE
        if outcome and self._depths[state] + 1 < self._depths.get(outcome[1], sys.maxsize):
            self._parents[outcome[1]], self._depths[outcome[1]] = probe, self._depths[state] + 1
        return outcome and outcome[1]

    def _enter(self, frame: FrameType, event: str, value: Any) -> Any:
        if frame.f_code.co_filename not in self._files:
            return None
        frame.f_trace_opcodes = self._is_wandering
        return self._note

    def _note(self, frame: FrameType, event: str, value: Any) -> Any:
        if event == "opcode":
            self._instructions.add(frame.f_code.co_firstlineno << 16 | frame.f_lasti)
        else:
            self._lines.add((frame.f_code.co_filename, frame.f_lineno))
        return self._note

    def _search(self) -> bool:
        """Breadth first, until it is plain that there are too many calls."""
        waiting, seen, left = deque[Key | None]([None]), set[Key](), _MOST_CALLS
        while waiting:
            self._limits.check()
            calls = self._every_call(state := waiting.popleft())
            if (left := left - len(calls)) < len(calls) * len(waiting) or self._depths[state] > _LONGEST:
                return False
            for after in [self._probe(state, call) for call in calls]:
                if after is not None and after not in seen and (state is None or self.packer.fits(after)):
                    seen.add(after)
                    waiting.append(after)
        return True

    def _every_call(self, state: Key | None) -> list[Call]:
        judge = self.judge
        if state is None:
            return [Call(START, arguments) for arguments in self.scope.arguments(judge.model.parameters)]
        self.packer.load(state)
        return [Call(name, each) for name, a in judge.actions.items() for each in judge.calls(self.packer.machine, a)]

    def _wander(self) -> None:
        """Random runs, often from a rare landmark or a rare way through the code, while they still find new ones."""
        sightings, random, visited = Sightings(self.judge.model), self._random, set[Key]()
        walk, fruitful, self._is_wandering = Walk(self.judge, sightings, self.odds, deadlock=False), 0, True
        for number in range(_MOST_RUNS):
            self._limits.check(f"{self.states:,} states to compare mutants in")
            if number > max(_FEWEST_RUNS, 2 * fruitful):
                break
            with suppress(Fault):
                walk.begin(self._opening(), random)
                all(walk.step(random) for _ in range(_STEPS))
            known, run = len(self._ways) + len(self._nearest), walk.run()
            self.odds.learn(sightings.firings, Run(run.initial, run.calls[:_DEEPEST]))
            self._follow(run, visited)
            fruitful = number if len(self._ways) + len(self._nearest) > known else fruitful
        for probes in self._ways.values():
            probes[:] = random.sample(probes, min(len(probes), _SAMPLE))

    def _opening(self) -> Run:
        """The nearest state with a landmark has wasted the fewest Fresh values, and left the most undone."""
        random, chance = self._random, self._random.random()
        ways = [probes for (_, is_refused, _, _), probes in self._ways.items() if not is_refused]
        if self._nearest and chance < 0.5:
            [mark] = random.choices(list(self._nearest), [1 / self._sightings[mark] for mark in self._nearest])
            probe = self._parents[self._nearest[mark][1]]
        elif ways and chance < 0.8:
            probe = random.choice(random.choices(ways, [1 / len(probes) for probes in ways])[0])
        else:
            return self.odds.opening(random)
        return run if len((run := self.run_through(probe)).calls) < _DEEPEST else self.odds.opening(random)

    def _survey(self, state: Key) -> None:
        self.packer.load(state)
        machine, depth = self.packer.machine, self._depths[state]
        marks = list(landmarks_of(machine.concrete if self.judge.model.sides else machine))
        self._sightings.update(marks)
        self._nearest |= {mark: (depth, state) for mark in marks if depth <= self._nearest.get(mark, (depth,))[0]}

    def _follow(self, run: Run, visited: set[Key]) -> None:
        """File the calls of a run, and in each new state on the way, one for each action and each message."""
        state, choose = self._probe(None, Call(START, run.initial)), self._random.choice
        for call in run.calls:
            if state is None:
                return
            if state in visited:
                with suppress(Fault):
                    if (outcome := self.take(state, call)[0]) and outcome[1] in visited:
                        state = outcome[1]
                        continue
            else:
                visited.add(state)
                self._survey(state)
                for name, action in self.judge.actions.items():
                    self.packer.load(state)
                    for head in heads(self.packer.machine, action) if (tails := self.judge.choices[name]) else ():
                        self._probe(state, Call(name, head + choose(tails)))
                        self._vary(state, name, head)
            after = self._probe(state, call)
            self._vary(state, call.action, call.arguments[: self.judge.actions[call.action].drawn])
            state = after

    def _vary(self, state: Key, name: str, head: Arguments) -> None:
        """If the last probe took a rare way, its state may be a rare one, so try other arguments there."""
        tails = self.judge.choices[name] if self._was_rare else []
        for tail in self._random.sample(tails, min(len(tails), _VARIED)):
            self._probe(state, Call(name, head + tail))

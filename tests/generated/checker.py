"""Runs one model on CPython, on the IR, on the explorer and on the prover, and says where they disagree."""

import signal
import traceback
from collections import Counter, deque
from contextlib import contextmanager
from random import Random
from typing import NamedTuple

from lift.agreement import compare, loaded
from lift.wellformed import check_program

import geeg
from geeg.refine.lift import lift
from geeg.spec.language.state import State, state_of
from generated.states import World, is_small

_CALLS = 600
"""How many calls the search on the IR may make."""

_GRACE = 15


class Report(NamedTuple):
    verdict: str
    """The prover's."""
    message: str = ""
    disagreement: str = ""


class Disagreement(Exception):
    pass


class _Overrun(BaseException):
    """No engine catches this."""


@contextmanager
def _within(seconds):
    def interrupt(*_):
        raise _Overrun

    earlier = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except _Overrun:
        raise Disagreement(f"the prover ran {_GRACE} s past its time limit") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def check(source, seed, *, timeout=5.0):
    """The report on a module's class `Model`."""
    rng, result = Random(seed), None
    with loaded(source) as module:
        try:
            program = lift(module.Model)
            check_program(program)
            small = World(program, {"A": rng.choice([1, 2, 2]), "B": rng.choice([1, 2])}, rng)
            with small.scope.universe():
                _compare_searches(program, small)
                _compare_anywhere(program, small)
            with _within(timeout + _GRACE):
                result = geeg.prove(module.Model, timeout=timeout)
            _doubt(result, program, rng)
        except geeg.ModelError as error:
            is_fault = "geeg itself failed" in error.message
            return Report("refused", error.message, traceback.format_exc() if is_fault else "")
        except Exception as error:
            said = str(error) if isinstance(error, Disagreement) else traceback.format_exc()
            return Report(*((str(result.verdict), result.message) if result else ("none", "")), said)
    return Report(str(result.verdict), result.message)


def _doubt(result, program, rng):
    if "geeg itself failed" in result.message or "crashed" in result.message:
        raise Disagreement(f"the prover crashed: {result.message}")
    if result.verdict == "unknown" and "replay" in result.message and not program.opaque:
        raise Disagreement(f"the solver's counterexample is not one on CPython: {result.message}")
    has_no_start = result.verdict == "vacuous" and "no initial state" in result.message
    for a, b in [(1, 1), (2, 2), (3, 1), (4, 3)] if result.verdict == "proved" or has_no_start or result.dead else ():
        world = World(program, {"A": a, "B": b}, rng)
        with world.scope.universe():
            if has_no_start and world.start() is not None:
                raise Disagreement(f"`vacuous`, but there is an initial state at {world.scope}")
            _seek_breaking_step(world)
        found = _explored(world, bound=3, timeout=0.05)
        if found.verdict == "violated":
            raise Disagreement(f"`{result.verdict}`, but at {world.scope}:\n{geeg.as_text(found)}")
        if reached := set(result.dead) & {*found.witnesses, *(name for name, count in found.firings.items() if count)}:
            raise Disagreement(f"{reached} can never happen, says the prover, but can at {world.scope}")


def _seek_breaking_step(world):
    """Wander among the states that satisfy the invariants, and take steps from each."""
    states = world.reachable(10)
    for _ in range(80 if states else 0):
        state = world.varied(world.rng.choice(states[-20:]))
        if world.is_safe(state):
            states.append(state)
            for action, arguments, after in world.steps(state, 4):
                if after is None or not world.is_safe(after):
                    outcome = "raises" if after is None else f"gives {after!r}"
                    raise Disagreement(f"`proved`, but {action.name}{arguments!r} from {state!r} {outcome}")
                states += [after] * is_small(after)


def _explored(world, **options):
    result = geeg.explore(world.model.cls, sizes=world.sizes, **options)
    if result.verdict == "refused" or "geeg itself failed" in result.message or "replay" in result.message:
        raise Disagreement(f"explore gave `{result.verdict}`: {result.message}")
    return result


def _compare_anywhere(program, world):
    states = world.reachable(5)
    for _ in range(25 if states else 0):
        states.append(state := world.varied(world.rng.choice(states)))
        for routine in (world.rng.choice(program.actions), *program.invariants[-2:]):
            if calls := _calls(world, routine, state, is_action=routine in program.actions):
                compare(program, routine, state, world.rng.choice(calls))


def _calls(world, routine, state, *, is_action=False):
    source = routine.source
    return list(world.judge.calls(state, source) if is_action else world.scope.arguments(source.parameters))


def _compare_searches(program, world):
    expected = _Search(program, world).run()
    if expected not in (None, ("exhausted", 0)):  # With no start among the usual values, explore tries others.
        result = _explored(world, timeout=10)
        found = (str(result.verdict), result.steps if result.verdict == "violated" else result.states)
        failure = result.counterexample and result.counterexample.failure
        if failure and any(failure.message.startswith(f"`{claim.name}") for claim in program.reachables):
            return  # A @reachable raised, and the search on the IR does not evaluate those.
        if found not in (expected, ("vacuous", None), ("vacuous", expected[0] == "exhausted" and expected[1])):
            raise Disagreement(f"at {world.scope}, the IR gave {expected} but explore gave {found}: {result.message}")


class _Search:
    """A plain breadth-first search, in which each call is made both on the IR and on CPython."""

    def __init__(self, program, world):
        self.program, self.world, self.budget = program, world, _CALLS
        self.seen, self.frontier = {}, deque()

    def run(self):
        """("violated", steps) or ("exhausted", states), or None if there is too much to search."""
        program, world = self.program, self.world
        for arguments in world.scope.arguments(program.model.parameters):
            outcome = self._call(program.initialiser, None, arguments)
            if outcome == "raised" or (outcome != "refused" and self._is_bad(outcome[0], 0)):
                return "violated", 0
        while self.frontier and self.budget > 0:
            state, depth = self.frontier.popleft()
            if not is_small(state):
                return None
            for routine in program.actions:
                for arguments in _calls(world, routine, state, is_action=True):
                    outcome = self._call(routine, state, arguments)
                    if outcome == "raised" or (outcome != "refused" and self._is_bad(outcome[1], depth + 1)):
                        return "violated", depth + 1
                    if self.budget < 0:
                        return None
        return None if self.frontier else ("exhausted", len(set(self.seen.values())))

    def _call(self, routine, state, arguments):
        self.budget -= 1
        return compare(self.program, routine, state, arguments)

    def _is_bad(self, state, depth):
        if (key := _key(state, zeros=True)) in self.seen:
            return False
        for claims in (self.program.assumptions * (depth == 0), self.program.invariants):
            for routine in claims:
                for arguments in _calls(self.world, routine, state):
                    if (outcome := self._call(routine, state, arguments)) == "raised" or not outcome[0]:
                        return outcome == "raised" or claims is self.program.invariants
        self.seen[key] = _key(state, zeros=False)
        self.frontier.append((state, depth))
        return False


def _key(value, *, zeros):
    """Equal for equal states. With `zeros`, a Counter's zero differs from a missing key."""
    if isinstance(value, State):
        return _key(state_of(value), zeros=zeros)
    if isinstance(value, dict):
        kept = (key for key in value if zeros or not isinstance(value, Counter) or value[key])
        return frozenset((key, _key(value[key], zeros=zeros)) for key in kept)
    if isinstance(value, list | deque):
        return tuple(_key(item, zeros=zeros) for item in value)
    return frozenset(value) if isinstance(value, set) else value

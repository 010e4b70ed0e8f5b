"""Runs one call on CPython and on the IR, and says how they differ."""

import linecache
import sys
from collections import Counter, deque
from contextlib import contextmanager
from itertools import count
from types import ModuleType

from geeg.refine.engines.judge import Judge
from geeg.refine.engines.scope import Scope
from geeg.spec.language import Cycle, Refused
from geeg.spec.language import types as t
from geeg.spec.language.primitives import record
from geeg.spec.language.state import State, restore, state_of
from lift.interpreter import Either, Raised, run, unshared

_serial = count()


def load(source):
    """A module with this text, which the lifter can read as it reads a notebook's cell."""
    module = ModuleType(f"model_{next(_serial)}")
    module.__file__ = f"<{module.__name__}>"
    linecache.cache[module.__file__] = (len(source), None, source.splitlines(keepends=True), module.__file__)
    sys.modules[module.__name__] = module
    exec(compile(source, module.__file__, "exec"), vars(module))
    return module


@contextmanager
def loaded(source):
    """The same, for a while."""
    module = load(source)
    yield module
    del sys.modules[module.__name__], linecache.cache[module.__file__]


def sample(kind, rng):
    """A small value of a type, in the current universe. Dicts come in any order."""
    match kind:
        case t.Object():
            return restore(
                kind.cls, {name: sample(part, rng) for name, part in zip(kind.names, kind.parts, strict=True)}
            )
        case t.Record():
            return record(kind, tuple(sample(part, rng) for part in kind.parts))
        case t.Union():
            return sample(rng.choice(kind.parts), rng)
        case t.Int():
            return rng.randint(-3 if kind.low is None else kind.low, 3 if kind.high is None else kind.high)
        case t.Texts():
            return rng.choice(kind.values)
        case t.Set() | t.Seq():
            return kind.cls(sample(kind.item, rng) for _ in range(rng.choice([0, 1, 2, 3, 4])))
        case t.Map():
            keys = [sample(kind.key, rng) for _ in range(rng.choice([0, 1, 2, 4, 9]))]
            return kind.cls({key: sample(kind.value, rng) for key in keys})
        case t.Ring():
            return Cycle(rng.sample(list(kind.item.cls), len(kind.item.cls)))
        case t.Identifier() | t.Enumeration():
            return rng.choice(list(kind.cls))
    return rng.choice({t.BOOL: [False, True], t.NONE: [None], t.STR: ["", "a", "b"], t.BYTES: [b"", b"a"]}[kind])


def exact(value):
    """What `==` compares, and also the class of each container and the zeros of each Counter."""
    if isinstance(value, State):
        return {name: exact(field) for name, field in state_of(value).items()}
    if isinstance(value, dict):
        return isinstance(value, Counter), {key: exact(item) for key, item in value.items()}
    if isinstance(value, str):
        return type(value), value
    return (type(value), list(map(exact, value))) if isinstance(value, list | deque | tuple) else value


def on_cpython(function, state, arguments):
    """The outcome of a call: "refused", "raised", or its result and the next state."""
    machine = unshared(state)
    try:
        return function(machine, *unshared(arguments)), machine
    except Refused:
        return "refused" if machine == state else "refused after a write"
    except Exception:
        return "raised"


def on_ir(program, routine, state, arguments):
    """The same, or "either" where the order of a set decides whether it raises."""
    machine = unshared(state)
    try:
        return run(program, routine, machine, unshared(arguments)), machine
    except (Refused, Raised, Either) as ending:
        return {Refused: "refused", Raised: "raised", Either: "either"}[type(ending)]


def compare(program, routine, state, arguments):
    """Asserts that the two agree on a call, and gives its outcome."""
    model = program.model
    if routine is program.initialiser:
        names = [parameter.name for parameter in model.parameters]
        expected = on_cpython(lambda _, *given: model.cls(**dict(zip(names, given, strict=True))), None, arguments)
    elif routine in program.actions:
        expected = on_cpython(routine.source.function, state, arguments)
    else:
        expected = on_cpython(lambda *given: bool(routine.source.function(*given)), state, arguments)
    found = on_ir(program, routine, state, arguments)
    assert found == "either" or exact(found) == exact(expected), (
        f"{routine.name}{arguments!r}\nfrom {state!r}\nCPython: {expected!r}\nthe IR:  {found!r}"
    )
    return "either" if found == "either" else expected


def compare_at_random(program, routine, rng, tries):
    """The outcomes of a routine from random states, reachable or not, on which the two agree."""
    outcomes = []
    for _ in range(tries):
        state = None if routine is program.initialiser else sample(program.model.type, rng)
        outcomes.append(compare(program, routine, state, tuple(sample(kind, rng) for kind in routine.domains)))
    return outcomes


def compare_along_runs(program, rng, tries):
    """The states of some random runs. On each call and each claim along them, the two agree."""
    scope, states, state = Scope.of(program.model, values=program.literals), [], None
    judge = Judge(program.model, scope)
    for _ in range(tries):
        routine = rng.choice(program.actions) if state is not None and rng.random() > 0.02 else program.initialiser
        starts = routine is program.initialiser
        calls = list(scope.arguments(program.model.parameters) if starts else judge.calls(state, routine.source))
        outcome = compare(program, routine, None if starts else state, rng.choice(calls)) if calls else None
        if isinstance(outcome, tuple):
            states.append(state := unshared(outcome[0 if starts else 1]))
            for claim in [*program.invariants, *program.assumptions, *program.reachables]:
                compare(program, claim, state, rng.choice(scope.arguments(claim.source.parameters)))
    return states

"""Runs compiled actions and claims on any states, reachable or not, and asserts that they do what CPython does."""

import ctypes
from dataclasses import replace

from lift.agreement import on_cpython, on_ir

from geeg.refine.engines.judge import Judge
from geeg.refine.engines.packing import Packer
from geeg.refine.native.bounds import declared_parts
from geeg.refine.native.codec import Codec
from geeg.refine.native.crew import Crew
from geeg.refine.native.jit import Effort, Library
from geeg.refine.native.layout import Layout
from geeg.refine.native.memory import Words, write_bits
from geeg.refine.native.protocol import FAULT, WITNESS, Own
from geeg.refine.native.shapes import Queue, Scalar, Table, partial
from geeg.refine.native.steps import Steps
from geeg.spec.language import types as t


def stretched(kind, shape, rng):
    """A larger shape for the same values, so that sparse tables and values of many words get their turn."""
    if isinstance(shape, Scalar):
        more = rng.choice([0, 1, 100, 1 << 20, 1 << 40]) if isinstance(kind, t.Int) else 0
        return Scalar(shape.low - rng.choice([0, more]), shape.high + more)
    shape = shape.having(tuple(stretched(*pair, rng) for pair in zip(declared_parts(kind), shape.parts, strict=True)))
    if isinstance(shape, Queue | Table):
        return replace(shape, capacity=shape.capacity + rng.choice([0, 0, 1, 5]))
    return shape


class Stepper:
    """Use it within the scope's universe."""

    def __init__(self, program, scope, states, rng=None, effort=Effort.ROUGH):
        self.program, self.kind, self.effort = program, program.state.type, effort
        self.codec = Codec(scope.sizes, zeros=program.sees_zero_counts)
        shape = partial(self.codec.measure(self.kind, states))
        layout = Layout(stretched(self.kind, shape, rng) if rng else shape, lavish=True)
        self.crew = Crew(Steps(program, self.codec, layout, scope, bounded=False), 1, None)
        self.worker, self.changes, self.successors = self.crew.workers[0], None, []
        self._flush = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(self._collect)

    def _collect(self, _=None):
        own, stride = self.worker.own, 8 * (self.crew.words + 1)
        self.successors += [self.crew.machine_at(own[Own.BATCH] + at * stride) for at in range(own[Own.HELD])]
        own[Own.HELD] = 0
        return 0

    def call(self, name, state):
        """A function's status or count, and the successors."""
        crew = self.crew
        while True:
            if self.changes != crew.steps.layout.changes:
                self.library = Library(crew.steps.functions(lambda: None), self.effort)
                self.changes, crew.shape = crew.steps.layout.changes, crew.steps.layout.state
                crew.equip(ctypes.cast(self._flush, ctypes.c_void_p).value, crew.words)
            source, self.successors = Words(crew.words), []
            write_bits(source.address, crew.words, self.codec.encode(self.kind, crew.shape, state))
            self.worker.status = self.library.function(name, 2)(self.worker.own.address, source.address)
            self._collect()
            if crew.steps.calls.error:
                raise crew.steps.calls.error
            if not crew.make_room(self.worker):
                return self.worker.status, self.successors


def compare_steps(program, scope, states, rng=None, effort=Effort.ROUGH):
    """Gives how many calls were compared that changed a state or raised."""
    stepper, judge, compared = Stepper(program, scope, states, rng, effort), Judge(program.model, scope), 0
    key = Packer(program.model, zeros=program.sees_zero_counts, bounds=None).pack
    for state in states:
        for index, routine in enumerate(program.actions):
            calls = list(judge.calls(state, routine.source))
            outcomes = [on_cpython(routine.source.function, state, arguments) for arguments in calls]
            after = [outcome[1] for outcome in outcomes if isinstance(outcome, tuple)]
            changed = sorted(key(machine) for machine in after if key(machine) != key(state))
            expected = "raised" if "raised" in outcomes else (len(after), changed)
            status, successors = stepper.call(f"action{index}", state)
            found = "raised" if status == FAULT else (status, sorted(map(key, successors)))
            assert found == expected or _depends_on_order(program, routine, state, calls), (
                f"{routine.name} from {state!r}\nCPython: {'raised' if expected == 'raised' else after!r}"
                f"\nnative:  {status} {successors!r}"
            )
            compared += 1 if expected == "raised" else len(changed)
        for index, routine in enumerate([*program.invariants, *program.reachables]):
            calls, is_sought = scope.arguments(routine.source.parameters), routine in program.reachables
            outcomes = [on_cpython(lambda *given: bool(routine.source.function(*given)), state, each) for each in calls]  # noqa: B023
            allowed = {FAULT for outcome in outcomes if not isinstance(outcome, tuple)}
            if any(isinstance(outcome, tuple) and outcome[0] is is_sought for outcome in outcomes):
                allowed.add(WITNESS if is_sought else FAULT)
            status, _ = stepper.call(f"claim{index}", state)
            assert status in (allowed or {0}) or _depends_on_order(program, routine, state, calls), (
                f"{routine.name} in {state!r}\nCPython: {allowed}\nnative:  {status}"
            )
    return compared


def _depends_on_order(program, routine, state, calls):
    return any(on_ir(program, routine, state, arguments) == "either" for arguments in calls)

"""Writes a function for each action and claim of a program, for the layout as it stands.

Each function takes a worker's block and a state. An action puts the successors in the worker's batch, and gives the
number of calls that fired. Any function gives a status from `protocol` if it cannot go on.
"""

from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import cache, partial
from itertools import accumulate
from operator import mul
from typing import Any

from geeg.refine.ir import expressions as e
from geeg.refine.ir.expressions import Var
from geeg.refine.ir.program import Program, Routine
from geeg.refine.ir.races import Races
from geeg.refine.ir.statements import Block, Let, Mark, Require, Write
from geeg.refine.lift.assembly import draws_of
from geeg.refine.native import bounds
from geeg.refine.native.assembly import Cell, Function, Word, equal, within
from geeg.refine.native.bits import Bits
from geeg.refine.native.calls import Calls
from geeg.refine.native.canonical import canonical, weighing
from geeg.refine.native.choices import follow
from geeg.refine.native.codec import Codec
from geeg.refine.native.domains import Domain
from geeg.refine.native.layout import Home, Layout
from geeg.refine.native.memory import Words, write_bits
from geeg.refine.native.plans import Choose, Plan, plan, root_of
from geeg.refine.native.protocol import BATCH, FAULT, PAUSE, STRAY, WITNESS, Own, Shared
from geeg.refine.native.renaming import Sizes
from geeg.refine.native.routines import Setting, Writer
from geeg.refine.native.rulebook import Rulebook
from geeg.refine.native.shapes import Shape, words_in
from geeg.refine.native.storing import Storer
from geeg.refine.native.table import random_below
from geeg.refine.native.values import Ref, Value, field, state_at
from geeg.spec.language import types as t

_LESSONS = 3
"""The most times that a function is written only to learn the shapes of its locals."""


class Steps:
    """If it is `bounded`, the scope limits the fields. `initial` is the only initial state, if that is known."""

    def __init__(
        self, program: Program, codec: Codec, layout: Layout, scope: bounds.Scope, *, bounded: bool, initial: Any = None
    ) -> None:
        self.program, self.codec, self.layout = program, codec, layout
        self.marks = list(dict.fromkeys(each.name for each in program.statements() if isinstance(each, Mark)))
        self.calls = Calls(codec, layout)
        self._setting = Setting(codec, layout, self.calls, self.marks)
        self._scope, self.strays = scope, False
        self.bounded = bounded and any(map(scope.bounds, t.within(program.model.type)))
        self._domain = cache(lambda kind: Domain(codec, kind, scope))
        self._plan = cache(self._planned)
        self._draws = cache(lambda index: draws_of(program, program.actions[index]))
        self.rulebook, self._initial = Rulebook(program, codec, layout, scope), initial
        self._claims = [*program.invariants, *program.reachables, *program.assumptions]
        self._renamed: Sizes = {}
        self._thorough: list[Routine] = []

    def reduce(self, sizes: Sizes, races: Races) -> None:
        """From now on, hand in each state as its class's own, and fail wherever some renaming of a state would."""
        self._renamed, self._thorough = sizes, races.claims
        self.try_every_item(races.loops)

    def try_every_item(self, loops: Collection[Var]) -> None:
        """From now on, the loops with these variables fail if they would in any order."""
        self._setting = self._setting._replace(thorough={*self._setting.thorough, *loops})

    def scales(self, shape: Shape) -> list[Function]:
        """The last, `weigh`, adds up the sizes of the classes of some states."""
        return [*self._canonical(shape), weighing(words_in(shape), self._renamed)]

    def _canonical(self, shape: Shape) -> list[Function]:
        return canonical(self.program.state.type, shape, self._renamed) if self._renamed else []

    def functions(self, pause: Callable[[], None], *, starting: bool = False) -> list[Function]:
        """They include `check`, `action0` and so on, and `start` if it is wanted. `pause` may raise."""
        writers = {f"action{index}": partial(self._action, index) for index in range(len(self.program.actions))}
        writers |= {f"claim{index}": partial(self._claim, index) for index in range(len(self._claims))}
        writers |= {"start": partial(self._start)} if starting else {}
        while True:
            self.rulebook.lay_out()
            functions, state = [], self.layout.state
            for name, write in writers.items():
                pause()
                functions.append(self._written(name, write))
            if state == self.layout.state:  # Or else a widening has spread.
                return [*self._canonical(state), *functions, self._check()]

    def converter(self, source: Shape, site: object, target: Shape) -> list[Function]:
        """The last, `convert`, is of a worker's block, a state in one shape, and a place for it in another."""
        code = Function("convert", "rrr")
        storer = Storer(code, self.layout, learning=False)
        made = Ref(target, Bits(storer.buffer(target, zeroed=True)), Home(site))
        storer.store(made, Ref(source, Bits(code.pointer(1))))
        code.copy(code.pointer(2), str(made.at.base), words_in(target))
        if self._renamed:  # Which state stands for a class depends on the shape.
            code.call("@canonical", code.pointer(2))
        return [*self._canonical(target), code]

    def _written(self, name: str, write: Callable[[Function, bool], None]) -> Function:
        for lessons in range(_LESSONS + 1):
            code, changes = Function(name, "rr"), self.layout.changes
            write(code, lessons < _LESSONS)
            if changes == self.layout.changes:
                break
        return code

    def _planned(self, kind: str, index: int) -> tuple[Plan, Block]:
        state = self.program.state
        if kind == "action":
            routine = self.program.actions[index]
            drawn = routine.source.drawn if self._draws(index) is not None else 0
            steps = plan(routine.body, routine.parameters[drawn:], [state, *routine.parameters[:drawn]])
        elif kind == "start":
            routine = self.program.initialiser
            steps = plan([*routine.body, Let(Var(state.type), routine.result)], routine.parameters, [])
        else:
            routine = self._claims[index]
            is_reachable = 0 <= index - len(self.program.invariants) < len(self.program.reachables)
            sought = routine.result if is_reachable else e.negation(routine.result)
            steps = plan([*routine.body, Require(sought, None)], routine.parameters, [state])
        return steps, [step for step in steps if not isinstance(step, Choose)]

    def _domains(self, routine: Routine, skipped: int = 0) -> dict[Var, Domain]:
        return dict(zip(routine.parameters[skipped:], map(self._domain, routine.domains[skipped:]), strict=True))

    def _claim(self, index: int, code: Function, learning: bool) -> None:
        """A false assumption gives `WITNESS`."""
        steps, block = self._plan("claim", index)
        writer = Writer(code, self._setting, self.program.state, block, learning=learning)
        status = FAULT if index < len(self.program.invariants) else WITNESS
        if self._claims[index] in self._thorough:
            outcome = Cell(code, 0)
            follow(writer, steps, self._domains(self._claims[index]), lambda: outcome.set(status))
            return code.give(outcome.get())
        follow(writer, steps, self._domains(self._claims[index]), lambda: code.give(status))

    def _check(self) -> Function:
        code = Function("check", "rr")
        own, state, first = code.pointer(0), code.pointer(1), len(self.program.invariants)
        for index in range(first + len(self.program.reachables)):
            is_awaited = 1 if index < first else code.load(code.address(code.load(own, Own.AWAITED)), index - first)
            with code.when(1 if self._claims[index].can_raise else is_awaited):
                status = code.call(f"@claim{index}", own, state)
                code.give_if((status < 0) & (is_awaited | equal(status, WITNESS) ^ 1), status)
        if self.program.sees_zero_counts:
            with code.block() as found:
                bounds.leave_if_zero(code, self.program.model.type, state_at(self.layout, state), found)
                code.give(0)
            code.store(own, Own.ZERO, 1)
        return code

    def _action(self, index: int, code: Function, learning: bool) -> None:
        if self.rulebook.covers(self.program.actions[index]):
            return self.rulebook.write(code, self.program.actions[index], partial(self._offer_changed, code))
        routine, draws, fired = self.program.actions[index], self._draws(index), Cell(code, 0)
        steps, block = self._plan("action", index)
        writer = Writer(code, self._setting, self.program.state, [*(draws or ()), *block], learning=learning)
        drawn = routine.parameters[: 0 if draws is None else routine.source.drawn]

        suspect = Cell(code, 0)
        writer.after_write = partial(self._note_excess, writer, suspect)

        def finish() -> None:
            fired.set(fired.get() + 1)
            if writer.state is not writer.before:
                self._offer(writer, suspect)

        def take(arguments: Value) -> None:
            with writer.scope():
                for place, var in enumerate(drawn):
                    writer.bind(var, writer.storer.detached(field(code, arguments, place), lambda _: False))
                follow(writer, steps, self._domains(routine, len(drawn)), finish)

        if draws is None:
            take(0)
        else:
            writer.yielding(draws, take)
        code.give(fired.get())

    def _offer(self, writer: Writer, suspect: Cell) -> None:
        """Put the new state in the batch, if it is new and within the limits."""
        code, state = writer.code, writer.state
        with code.when(code.same(str(state.at.base), code.pointer(1), words_in(state.shape)) ^ 1):
            self._offer_changed(code, state, suspect)

    def _offer_changed(self, code: Function, state: Ref, suspect: Cell | None = None) -> None:
        with code.block() as end:
            if self.bounded:
                with code.when(suspect.get(0, 1) | self.strays if suspect else 1):
                    if suspect:
                        suspect.set(0)
                    with bounds.when_beyond(code, self.program.model.type, state, self._scope):
                        code.store(code.pointer(0), Own.BLOCKED, 1)
                        code.jump(end)
            hand_in(code, state, reduced=bool(self._renamed))

    def _start(self, code: Function, learning: bool) -> None:
        """Puts every initial state in the batch, each with the number of its choices in place of a parent.

        For walks, it tries one set of choices at random.
        """
        routine, own = self.program.initialiser, code.pointer(0)
        steps, block = self._plan("start", 0) if self._initial is None else ([], [])
        writer = Writer(code, self._setting, self.program.state, block, learning=learning)
        domains = self._domains(routine)
        places = list(accumulate((domain.size for domain in domains.values()), mul, initial=1))
        numbers: list[Word] = [0]

        def at_random(var: Var, loops: ExitStack) -> Word:
            index = within(random_below(code, domains[var].size), 0, domains[var].size - 1)
            code.store(code.address(code.load(own, Own.CHOICES)), routine.parameters.index(var), index)
            return index

        def in_turn(var: Var, loops: ExitStack) -> Word:
            index = loops.enter_context(code.counting(domains[var].size))
            numbers.append(numbers[-1] + index * places[routine.parameters.index(var)])
            code.store(own, Own.PARENT, numbers[-1])
            code.give_if(code.load(code.address(code.load(own, Own.SHARED)), Shared.STOP, "monotonic"), PAUSE)
            return index

        def finish() -> None:
            state = state_at(self.layout, writer.storer.buffer(self.layout.state, zeroed=True))
            writer.storer.store(state, writer.value(block[-1].var) if block else self._only_start(code))  # type: ignore[union-attr]
            for index in range(len(self._claims) - len(self.program.assumptions), len(self._claims)):
                status = code.call(f"@claim{index}", own, str(state.at.base))
                code.jump_if(equal(status, WITNESS), writer.refused)
                code.give_if(status < 0, status)
            if self.bounded and not self.strays:
                with bounds.when_beyond(code, self.program.model.type, state, self._scope):
                    code.give(STRAY)
            hand_in(code, state, reduced=bool(self._renamed))

        follow(writer, steps, domains, finish, at_random if self.layout.lavish else in_turn)
        code.give(code.call(code.address(code.load(own, Own.FLUSH)), own))

    def _only_start(self, code: Function) -> Ref:
        shape = self.layout.state
        code.holdings.append(words := Words(words_in(shape)))
        write_bits(words.address, words_in(shape), self.codec.encode(self.program.state.type, shape, self._initial))
        return Ref(shape, Bits(code.address(words.address)))

    def initial_arguments(self, choices: int | Words) -> tuple[Any, ...]:
        """The arguments of `__init__`, from the number of a search's choices or from a walk's list of them."""
        arguments = []
        for place, domain in enumerate(self._domains(self.program.initialiser).values()):
            choices, index = divmod(choices, domain.size) if isinstance(choices, int) else (choices, choices[place])
            arguments.append(domain.value(index))
        return tuple(arguments)

    def expect_strays(self) -> None:
        """An initial state is beyond the limits, so a successor may be too, even in fields that its step left alone."""
        self.layout.changes += not self.strays
        self.strays = True

    def _note_excess(self, writer: Writer, suspect: Cell, write: Write) -> None:
        """Only if a write has gone beyond the limits is the whole successor measured against them."""
        if self.bounded and root_of(write.place) is self.program.state:
            kind, place = bounds.to_measure(self.program.model.type, write.place, self._scope)
            if any(map(self._scope.bounds, t.within(kind))):
                with bounds.when_beyond(writer.code, kind, writer.place(place), self._scope):
                    suspect.set(1)


def hand_in(code: Function, state: Ref, *, reduced: bool = False) -> None:
    own, words = code.pointer(0), words_in(state.shape)
    held = code.load(own, Own.HELD)
    entry = code.at(code.address(code.load(own, Own.BATCH)), held * (words + 1))
    code.copy(entry, str(state.at.base), words)
    if reduced:
        code.call("@canonical", entry)
    code.store(entry, words, code.load(own, Own.PARENT))
    code.store(own, Own.HELD, held + 1)
    with code.when(equal(held, BATCH - 1), rarely=True):
        status = code.call(code.address(code.load(own, Own.FLUSH)), own)
        code.give_if(status < 0, status)
